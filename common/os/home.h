// The user's own folders, and keeping users' names out of the paths in files that are passed on.
#pragma once

#include <string>

#include "common/os/files.h"

namespace vkr::os {

// These are empty if the environment does not give them.
std::string home_folder();
// Where vkreplay keeps what it knows for this user, such as the compilers that were named.
Path state_folder();

// Puts "~" in place of each home directory in the text: this user's, and any in /home, /Users or
// C:\Users. Backslashes may be doubled, as in JSON.
std::string without_home(const std::string& text);

}  // namespace vkr::os
