// Gives compiled SPIR-V the entry point's name that the application's pipeline asks for. A GLSL
// compiler always writes "main", and Dawn gives every shader a name of its own.
#pragma once

#include <string>

#include "common/spirv/module.h"

namespace vkr::spirv {

// Renames the module's compute entry point to `name`, if it has exactly one. If `only_if_named` is
// not empty, an entry point of any other name is left as it is.
Words with_entry_point(const Module& module, const std::string& name,
                       const std::string& only_if_named = "");

}  // namespace vkr::spirv
