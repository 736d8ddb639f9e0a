// Runs a shader with branch counters, for the rewrite `unroll`.
#pragma once

#include "replay/spirv/rewrite/rewrite.h"
#include "replay/worker/options.h"

namespace vkr {

// Without a `client`, each call starts a worker of its own, so that any thread may make it.
HintFinder hint_finder(const CaptureFolder& folder, const ReplayOptions& replay,
                       process::WorkerClient* client = nullptr);

}  // namespace vkr
