// Checks a module against the universal limits in section 2.17 of the SPIR-V specification.
#pragma once

#include "common/spirv/module.h"

namespace vkr::spirv {

// Returns a message for each limit that the module exceeds.
std::vector<std::string> broken_limits(const Module& module);

}  // namespace vkr::spirv
