// `vkreplay sanitize`: finds undefined behaviour in a shader.
#pragma once

#include "replay/check/sanitize/instrumented_replay.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

PerCapture<SanitizeResult> sanitize(const AnalysisRequest& request, CaptureStore& store);

}  // namespace vkr::commands
