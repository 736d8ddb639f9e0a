// Which program to run as a compiler. A recipe gives only a tool and a version, since it may be
// someone else's; the paths come from the user, from the PATH, and from the user's own earlier
// runs of `vkreplay source`, which are remembered outside any capture.
#pragma once

#include "replay/variant/compiler.h"

namespace vkr {

struct Compiler {
  Path program;
  std::string version;
};

// `given` is --compiler, or empty. One of `version` is preferred. Nothing if there is none at all.
std::optional<Compiler> find_compiler(Tool tool, const std::string& version,
                                      const std::string& given);
Compiler need_compiler(Tool tool, const std::string& version, const std::string& given);

// False if it could not be stored.
bool remember_compiler(const Path& program);

// Such programs as spirv-val: beside a compiler that the user has named or used, and on the PATH.
std::vector<Path> find_companions(const std::string& name, const std::string& given);

}  // namespace vkr
