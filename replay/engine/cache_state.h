// The state of the caches in which each timed dispatch starts.
#pragma once

#include "replay/engine/cache_flusher.h"
#include "replay/engine/replayer.h"

namespace vkr {

// Tells `flusher` what to do, and returns "app", "warm", "cold" or "flushed".
std::string set_up_caches(CacheFlusher& flusher, Replayer& replayer, const TimingOptions& options);

}  // namespace vkr
