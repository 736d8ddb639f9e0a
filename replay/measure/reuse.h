// What a dispatch finds in the caches, and how to put the like there in a replay.
#pragma once

#include "common/format/profile_log.h"

namespace vkr::measure {

// Back to the last use of each of that dispatch's buffers, or until all else is evicted. `views`
// are those of its capture.
CacheHistory cache_history(const log::Log& log, size_t dispatch, const std::vector<View>& views);

// Reading, or rewriting, `size_bytes` from `offset` of a view, or as much of other memory.
struct CacheStep {
  Touch touch;
  uint64_t offset = 0;

  bool operator==(const CacheStep&) const = default;
};

// In order. No more than `cache_bytes` of the history matter. Empty where repeating the dispatch
// does as well.
std::vector<CacheStep> plan_cache_steps(const CacheHistory& history, uint64_t cache_bytes);

}  // namespace vkr::measure
