// Makes a shader independent of the workgroup counts that it is dispatched with.
#pragma once

#include "common/format/shader.h"

namespace vkr::spirv {

// Returns the shader's SPIR-V with each load of the NumWorkgroups built-in replaced by
// `shader.groups`. Returns nothing if the built-in's pointer is used for more than loads.
std::optional<Words> with_fixed_grid(const Shader& shader);

}  // namespace vkr::spirv
