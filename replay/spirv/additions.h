// Some applications add capabilities, extensions and execution modes to their SPIR-V at run time.
// These functions find such additions, and repeat them in a recompiled shader.
#pragma once

#include <vector>

#include "common/base/bytes.h"

namespace vkr::spirv {

// Each element is one whole instruction. An OpExecutionMode has 0 in place of its entry point's id.
using Additions = std::vector<Words>;

// Whether the words are exactly one OpCapability, OpExtension or OpExecutionMode.
bool is_valid_addition(const Words& instruction);

// Whether two modules are equal apart from their capabilities, extensions and execution modes.
bool same_code(const Words& a, const Words& b);

// Returns the additions that `captured` has and `compiled` lacks. If the two differ in their code
// too, only controls of floats and of reconvergence are returned, because the others may be needed
// only by the captured code.
Additions find_additions(const Words& captured, const Words& compiled);

// Returns the module's float controls: their capabilities, extension and execution modes.
Additions float_controls_of(const Words& words);

// Inserts each addition that the module lacks at the end of its section of the module.
Words apply_additions(const Words& words, const Additions& additions,
                      const std::string& entry_point);

}  // namespace vkr::spirv
