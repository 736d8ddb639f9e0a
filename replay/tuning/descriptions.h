// A description says how the constants of a family of shaders may move together: their names, their
// ranges, the constraints between them, and the grid. docs/optimize.md gives the file format.
#pragma once

#include "replay/tuning/space.h"

namespace vkr {

struct Description {
  bool describes(const Capture& capture, const Shader& shader) const;

  Path file;
  bool is_built_in = false;
  std::string title;
  // An empty list matches any shader.
  std::vector<std::string> pipeline_names;  // Globs.
  std::vector<std::string> hashes;
  std::vector<std::string> with_extensions;
  std::vector<std::string> without_extensions;
  spirv::Names names;             // The shader must have all these constants.
  std::vector<SpaceSpec> spaces;  // They are searched in this order.
};

// The descriptions in the user's files, followed by those that come with vkreplay.
std::vector<Description> load_descriptions(const std::vector<Path>& files);
// Returns the first that fits, or null.
const Description* find_description(const std::vector<Description>& descriptions,
                                    const Capture& capture, const Shader& shader);

}  // namespace vkr
