// Finds what a shader does that is undefined, although its output may be right on this driver.
#pragma once

#include "replay/check/sanitize/instrumented_replay.h"

namespace vkr {

SanitizeResult find_faults(const CaptureFolder& folder, VariantMaker& maker,
                           const AnalysisOptions& options);

}  // namespace vkr
