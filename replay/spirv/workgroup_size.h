// Changes a workgroup size that is fixed in the SPIR-V.
#pragma once

#include "common/format/shader.h"

namespace vkr::spirv {

// Throws if the size comes from specialization constants. A compiler has already put the old size
// wherever the source used it, so only the declaration changes.
Words with_workgroup_size(const Shader& shader, const Groups& size);

// Whether the shader has a fixed workgroup size and cannot tell what it is: its invocations know
// only their global ids, and do not work together.
bool ignores_workgroup_size(const Shader& shader);

}  // namespace vkr::spirv
