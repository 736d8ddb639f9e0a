// Setting a shader's constants from text.
#pragma once

#include "replay/variant/variant.h"

namespace vkr {

// By id or by name. Throws, listing those that there are, if there is none.
const spirv::SpecConstant& find_spec_constant(const Shader& shader, const std::string& key);

// By byte offset or by name.
const spirv::PushConstant& find_push_constant(const Shader& shader, const std::string& key);

// All of a variant but its code: constants, subgroup size and grid.
void apply_settings(Shader& shader, const VariantSpec& spec);

}  // namespace vkr
