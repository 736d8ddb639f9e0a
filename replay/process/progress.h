#pragma once

#include <string>

namespace vkr::process {

// A line on stderr: once the program has run for two seconds, and then at most one a second.
void progress(const std::string& line);

}  // namespace vkr::process
