// Runs a user's build, and sees each shader compiler that it starts, even by a full path.
#pragma once

#include "common/os/process.h"

namespace vkr::os {

struct StartedProgram {
  Path program;
  Path directory;                      // Its working directory.
  std::vector<std::string> arguments;  // Without the program's own name.
};

struct WatchedBuild {
  Exit exit;
  std::vector<StartedProgram> compilers;  // The programs whose names start with "glsl".
};

// The build's stdout goes to stderr. `library_folder` is the one that holds the layer. Throws if
// this process is interrupted.
WatchedBuild watch_build(const std::vector<std::string>& command, const Path& library_folder);

}  // namespace vkr::os
