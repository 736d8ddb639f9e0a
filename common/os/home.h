// Keeps users' names out of the paths in files that are passed on.
#pragma once

#include <string>

namespace vkr::os {

// Puts "~" in place of each home directory in the text: this user's, and any in /home or /Users.
std::string without_home(const std::string& text);

}  // namespace vkr::os
