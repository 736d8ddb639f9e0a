#pragma once

#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace vkr {

struct Embedded {
  std::vector<std::pair<std::string, std::string>> files;  // Name and text; the main one first.
  std::vector<std::string> defines;
};

// From OpSource (-g), or from NonSemantic.Shader.DebugInfo (-gVS).
Embedded read_embedded(const Words& words);

}  // namespace vkr
