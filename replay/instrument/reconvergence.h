// Makes each subgroup reconverge before it runs a cooperative-matrix operation.
#pragma once

#include "common/format/shader.h"

namespace vkr {

// Instrumentation adds branches at which a subgroup diverges. Vulkan lets it stay apart afterwards,
// unless the whole workgroup ran the branch together. A matrix operation that a part of a subgroup
// runs is undefined, and can fault a GPU. This puts a subgroup barrier before each.
Shader with_reconvergence(Shader shader);

}  // namespace vkr
