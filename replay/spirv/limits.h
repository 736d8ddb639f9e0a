#pragma once

#include "common/spirv/module.h"

namespace vkr::spirv {

// Of the universal limits in section 2.17 of the SPIR-V specification.
std::vector<std::string> broken_limits(const Module& module);

}  // namespace vkr::spirv
