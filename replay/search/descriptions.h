// A description says how the constants of a family of shaders may move together: their names, their
// ranges, the constraints between them, and the grid. docs/optimize.md gives the file format.
#pragma once

#include "replay/search/shader_identity.h"
#include "replay/search/sources/space.h"

namespace vkr {

struct Description {
  Path file;
  bool is_built_in = false;
  std::string title;
  spirv::Names names;
  ShaderIdentity identity;
  std::vector<SpaceSpec> spaces;  // They are searched in this order.
};

// The descriptions in the user's files, followed by those that come with vkreplay.
std::vector<Description> load_descriptions(const std::vector<Path>& files);
// Returns the first that fits, or null.
const Description* find_description(const std::vector<Description>& descriptions,
                                    const Capture& capture, const Shader& shader);

}  // namespace vkr
