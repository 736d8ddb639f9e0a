// `vkreplay branches`: counts where a shader's invocations go.
#pragma once

#include "replay/check/sanitize/instrumented_replay.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

PerCapture<BranchesResult> branches(const AnalysisRequest& request, CaptureStore& store);

}  // namespace vkr::commands
