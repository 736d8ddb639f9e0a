#pragma once

#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace vkr {

// Throws if a variant's SPIR-V is invalid, and returns notes. What is too new for the linked
// SPIRV-Tools goes to a spirv-val beside `compiler`, beside a known compiler, or on the PATH.
std::vector<std::string> validate_variant(const Words& variant, const Words& captured,
                                          const std::string& label, const std::string& compiler);

}  // namespace vkr
