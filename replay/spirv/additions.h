// Capabilities, extensions and execution modes that an application adds to its SPIR-V at run time.
#pragma once

#include <vector>

#include "common/base/bytes.h"

namespace vkr::spirv {

// Whole instructions. An execution mode has 0 for its entry point.
using Additions = std::vector<Words>;

bool is_valid_addition(const Words& instruction);

// Whether the two are equal apart from such instructions.
bool same_code(const Words& a, const Words& b);

// What `captured` has and `compiled` lacks. If their code differs, only float controls count: the
// rest may belong to the other code.
Additions find_additions(const Words& captured, const Words& compiled);

// Puts each that is not there yet at the end of its section.
Words apply_additions(const Words& words, const Additions& additions,
                      const std::string& entry_point);

}  // namespace vkr::spirv
