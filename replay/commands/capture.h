#pragma once

#include "common/format/selector.h"
#include "replay/commands/trim.h"
#include "replay/engine/options.h"
#include "replay/profile/ranking.h"

namespace vkr {

struct CaptureRequest {
  Path output;
  std::vector<std::string> application;
  Selector selector;
  uint64_t occurrence = 0;
  bool each = false;
  size_t top = 0;  // If not 0: a set of so many of the costliest shapes.
  measure::Window window;
  bool profiles = true;
  bool stop = false;   // End the application once the capture is whole.
  bool force = false;  // Replace a capture or a set at `output`.
  bool prove = true;
  TrimOptions trim;
  bool quiet_stdout = false;
  ReplayOptions replay;
};

Result capture(const CaptureRequest& request);

// Asked before a folder is replaced or deleted: a slip such as `-o .` must not lose other things.
bool holds_only_captures(const Path& folder);

}  // namespace vkr
