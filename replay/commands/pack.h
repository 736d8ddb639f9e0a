#pragma once

#include "replay/commands/result.h"

namespace vkr {

struct PackRequest {
  Path path;
  Path output;  // If empty: beside it, with ".vkr" added or taken away.
  bool force = false;
};

Result pack(const PackRequest& request);
Result unpack(const PackRequest& request);

// For a command that leaves files to edit. If the path leads into a pack, that is unpacked beside
// itself, and the same path there is returned.
Path unpacked_for_editing(const Path& path);

}  // namespace vkr
