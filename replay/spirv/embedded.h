// Extracts the source code that a compiler embedded in SPIR-V as debug information.
#pragma once

#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace vkr {

struct Embedded {
  // The name and the text of each file. The main file comes first.
  std::vector<std::pair<std::string, std::string>> files;
  // The macros that were defined on the command line, as -D options.
  std::vector<std::string> defines;
  // The spv::SourceLanguage and its version, from the first OpSource. They are 0 if there is none.
  uint32_t language = 0;
  uint32_t language_version = 0;
};

// Reads OpSource (written by -g) and NonSemantic.Shader.DebugInfo (written by -gVS).
Embedded read_embedded(const Words& words);

}  // namespace vkr
