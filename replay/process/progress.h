// Messages and progress lines on stderr.
#pragma once

#include <string>

namespace vkr::process {

// Prints "vkreplay: " and the line.
void print_message(const std::string& line);

// Does the same, unless the program has run for less than two seconds or printed another progress
// line within the last second. Any thread may call it.
void progress(const std::string& line);

}  // namespace vkr::process
