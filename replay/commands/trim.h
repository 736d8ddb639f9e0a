// `vkreplay trim`: drops from captures the memory that their dispatches do not touch.
#pragma once

#include "replay/application/captures/prove_and_trim.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct TrimRequest {
  Path path;
  TrimOptions options;
  ReplayOptions replay;
};

TrimResult trim_captures(const TrimRequest& request, CaptureStore& store);

}  // namespace vkr::commands
