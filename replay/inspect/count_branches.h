// Counts how often each branch, loop, block and source line of a shader runs.
#pragma once

#include "replay/check/sanitize/instrumented_replay.h"

namespace vkr {

BranchesResult count_branches(const CaptureFolder& folder, VariantMaker& maker,
                              const AnalysisOptions& options);

}  // namespace vkr
