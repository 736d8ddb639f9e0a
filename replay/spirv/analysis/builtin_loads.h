// Finds where a shader loads its built-in inputs.
#pragma once

#include "replay/spirv/analysis/analysis.h"

namespace vkr {

struct BuiltinLoad {
  size_t place = 0;
  uint32_t index = 0;  // The id of the index of a component, or 0 if all of the variable is loaded.
};

// Returns nothing if a pointer to the built-in is used for more than loads.
std::optional<std::vector<BuiltinLoad>> find_builtin_loads(const Analysis& analysis,
                                                           spv::BuiltIn which);
// The built-in that the pointer points into, if any.
std::optional<uint32_t> builtin_of(const Analysis& analysis, uint32_t pointer);

}  // namespace vkr
