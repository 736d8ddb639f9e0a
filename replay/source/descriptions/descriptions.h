// A description says how the constants of a family of shaders may move together: their names, their
// ranges, the constraints between them, and the grid. docs/changes.md gives the file format.
#pragma once

#include "replay/source/descriptions/shader_identity.h"
#include "replay/source/space_spec.h"

namespace vkr {

// A push constant that the application sets to any size, such as the number of tokens. With a
// smaller value and nothing else changed, a dispatch does a part of its work.
struct DescribedSize {
  uint32_t offset = 0;
  // The grid has one workgroup along this axis for each tile, whose length that constant gives.
  uint32_t axis = 0;
  uint32_t tile_constant = 0;
};

struct Description {
  Path file;
  bool is_built_in = false;
  std::string title;
  spirv::Names names;
  ShaderIdentity identity;
  std::vector<SpaceSpec> spaces;  // They are searched in this order.
  std::optional<DescribedSize> size;
};

// They are read once.
const std::vector<Description>& built_in_descriptions();
// The descriptions in the user's files, followed by those that come with vkreplay.
std::vector<Description> load_descriptions(const std::vector<Path>& files);
// Returns the first that fits, or null.
const Description* find_description(const std::vector<Description>& descriptions,
                                    const Capture& capture, const Shader& shader);

}  // namespace vkr
