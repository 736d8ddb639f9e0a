// `vkreplay capture`: captures dispatches of an application, and proves each by replaying it.
#pragma once

#include "replay/application/capture_run.h"
#include "replay/application/captures/prove_and_trim.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct CaptureRequest {
  Path output;
  CaptureRunOptions run;
  bool force = false;  // Replace a capture or a set at `output`.
  bool prove = true;
  bool context = true;  // With `top`, a dispatch gets those that it overlaps.
  TrimOptions trim;
  ReplayOptions replay;
};

CaptureResult capture(const CaptureRequest& request, CaptureStore& store);

}  // namespace vkr::commands
