#pragma once

#include "common/selector.h"
#include "replay/commands/result.h"
#include "replay/engine/options.h"

namespace vkr {

struct CaptureRequest {
  Path output;
  std::vector<std::string> application;
  Selector selector;
  uint64_t occurrence = 0;
  bool each = false;
  bool stop = false;   // End the application once the capture is whole.
  bool force = false;  // Replace a capture or a set at `output`.
  bool prove = true;
  bool quiet_stdout = false;
  ReplayOptions replay;
};

Result capture(const CaptureRequest& request);

}  // namespace vkr
