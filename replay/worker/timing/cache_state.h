// Chooses the state of the GPU's caches in which each timed dispatch starts.
#pragma once

#include "replay/worker/replayer.h"
#include "replay/worker/timing/cache_flusher.h"

namespace vkr {

// Adds the steps to `flusher` that produce the cache state that `options` asks for. Returns the
// state that they produce.
CacheState set_up_caches(CacheFlusher& flusher, Replayer& replayer, const TimingOptions& options);

}  // namespace vkr
