// Shortens what a failed compiler printed. One mistake can cause thousands of lines.
#pragma once

#include <string>

namespace vkr {

// Returns the first few errors with the lines that belong to them, and says how much is left out.
std::string first_errors(const std::string& messages);

}  // namespace vkr
