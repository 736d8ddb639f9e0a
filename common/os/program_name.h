// What a file may say about an application's command.
#pragma once

#include <string>
#include <vector>

namespace vkr::os {

// Returns the program's name, without its directory. The arguments may hold prompts and tokens, and
// the directory a user's name, so files and results keep only this. It is empty for no command.
inline std::string program_name(const std::vector<std::string>& command) {
  return command.empty() ? "" : command[0].substr(command[0].find_last_of("/\\") + 1);
}

}  // namespace vkr::os
