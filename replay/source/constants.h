// Applies a variant's specialization constants, push constants, subgroup size and grid to a shader.
#pragma once

#include "replay/source/variant.h"

namespace vkr {

// `key` is the constant's id or its name. If there is no such constant, the error lists those that
// the shader has.
const spirv::SpecConstant& find_spec_constant(const Shader& shader, const std::string& key);

// `key` is the constant's byte offset or its name.
const spirv::PushConstant& find_push_constant(const Shader& shader, const std::string& key);

// Applies everything in a variant except its code: the constants, the subgroup size and the grid.
void apply_settings(Shader& shader, const VariantSpec& spec);

}  // namespace vkr
