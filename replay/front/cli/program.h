// The whole program but main().
#pragma once

#include "common/base/error.h"

namespace vkr::cli {

// Runs the command that the arguments name, and prints its result or its error.
ExitStatus run_program(int argc, char** argv) noexcept;

}  // namespace vkr::cli
