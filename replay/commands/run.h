// `vkreplay run`: replays a capture, checks its output and times it.
#pragma once

#include "common/format/selector.h"
#include "replay/inspect/run_capture.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct RunRequest : RunOptions {
  Path path;
  Selector selector;  // Chooses among the captures of a set.
};

RunResult run(const RunRequest& request, CaptureStore& store);

}  // namespace vkr::commands
