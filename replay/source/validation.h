// Validates the SPIR-V of a variant before a driver sees it.
#pragma once

#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace vkr {

// Throws if the variant is invalid, unless the captured shader has the same error. Returns notes
// for the user. SPIR-V that is too new for the linked SPIRV-Tools is given to a spirv-val program,
// which is looked for beside `compiler`, beside the remembered compilers, and on the PATH.
std::vector<std::string> validate_variant(const Words& variant, const Words& captured,
                                          const std::string& label, const std::string& compiler);

}  // namespace vkr
