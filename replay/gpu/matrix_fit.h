// Checks a shader's cooperative matrices against the sizes and workgroups that a device supports.
#pragma once

#include "common/format/shader.h"
#include "replay/gpu/instance.h"

namespace vkr::gpu {

// Whether the device has a multiplication of a fixed size with an operand of this type.
bool has_fixed_size(const PhysicalDevice& device, const spirv::MatrixType& type);

// Applies Vulkan's rules for the workgroup size of a shader with cooperative matrices, and those of
// VK_NV_cooperative_matrix2. Each entry of the result completes the sentence "it needs ...".
std::set<std::string> find_matrix_misfits(const Shader& shader, const PhysicalDevice& device,
                                          bool has_flexible_dimensions);

}  // namespace vkr::gpu
