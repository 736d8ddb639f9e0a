// Chooses which program to run as a compiler. A recipe may come from someone else, so it gives only
// a tool and a version, never a path. Paths come from --compiler, from the PATH, and from the
// user's earlier runs of `vkreplay source`, which are remembered outside any capture.
#pragma once

#include "replay/source/compiler.h"

namespace vkr {

struct Compiler {
  Path program;
  std::string version;
};

// `given` is the value of --compiler, or empty. Without it, a compiler of `version` is preferred,
// and any other version is the fallback. Returns nothing if no program for the tool is found.
std::optional<Compiler> find_compiler(Tool tool, const std::string& version,
                                      const std::string& given);
// Like find_compiler(), but throws if there is none.
Compiler need_compiler(Tool tool, const std::string& version, const std::string& given);

// Stores the compiler's path for later runs. Returns false if it could not be stored.
bool remember_compiler(const Path& program);

// Finds a related program, such as spirv-val. It looks beside the compilers that the user has named
// or used before, and then on the PATH.
std::vector<Path> find_companions(const std::string& name, const std::string& given);

}  // namespace vkr
