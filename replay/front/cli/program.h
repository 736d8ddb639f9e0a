// The whole program but main().
#pragma once

#include <string>
#include <vector>

#include "common/base/error.h"

namespace vkr::cli {

// Runs the command that the arguments name, and prints its result or its error.
ExitStatus run_program(const std::vector<std::string>& arguments) noexcept;

}  // namespace vkr::cli
