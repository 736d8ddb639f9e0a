// Tells which of some bytes a captured dispatch really reads.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/worker/options.h"

namespace vkr {

// `suspected` must lie within the Accesses::read of the dispatch. This replays it in child
// processes, and throws if the question cannot be decided.
Coverage real_reads(const CaptureFolder& folder, const Coverage& suspected, ReplayOptions replay);

}  // namespace vkr
