// Runs a shader with branch counters, for the rewrite `unroll`.
#pragma once

#include "replay/spirv/rewrite/rewrite.h"
#include "replay/worker/options.h"

namespace vkr {

// Unless it `uses_usual_worker`, each call starts one of its own, so that any thread may make it.
HintFinder hint_finder(const CaptureFolder& folder, const ReplayOptions& replay,
                       bool uses_usual_worker = false);

}  // namespace vkr
