// Changes the workgroup size that a shader declares.
#pragma once

#include "common/format/shader.h"

namespace vkr::spirv {

// Throws if the size comes from specialization constants. A compiler has already put the old size
// wherever the source used it, so only the declaration changes.
Words with_workgroup_size(const Shader& shader, const Groups& size);

// States a fixed size with LocalSize. For SPIR-V 1.6, some compilers use LocalSizeId, which needs
// the feature maintenance4.
Words without_local_size_id(const Words& spirv, const std::string& entry_point);

// Launches workgroups of that size. The code still sees the old size wherever it asks for it.
Words with_other_launch_size(const Shader& shader, const Groups& size);

}  // namespace vkr::spirv
