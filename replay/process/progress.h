// Progress lines on stderr, for commands that take long.
#pragma once

#include <string>

namespace vkr::process {

// Prints the line, unless the program has run for less than two seconds or printed another progress
// line within the last second. Any thread may call it.
void progress(const std::string& line);

}  // namespace vkr::process
