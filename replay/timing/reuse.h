// Works out from a profile what the GPU's caches hold when a dispatch starts, and plans the memory
// accesses that reproduce that state in a replay.
#pragma once

#include "common/format/profile_log.h"

namespace vkr::measure {

// Returns the memory that was accessed before `dispatch`, latest first. The history goes back to
// the last use of each of the dispatch's buffers, or until enough memory was accessed to evict
// anything older. `views` are the views of the dispatch's capture.
CacheHistory cache_history(const log::Log& log, size_t dispatch, const std::vector<View>& views);

// One read or rewrite of `touch.size_bytes` bytes. They start at `offset` in a view, or lie in
// unrelated memory if `touch` has no view.
struct CacheStep {
  Touch touch;
  uint64_t offset = 0;

  bool operator==(const CacheStep&) const = default;
};

// Returns the steps in the order in which to run them. Only the latest `cache_bytes` of the history
// are used. The result is empty if simply repeating the dispatch leaves the caches in the same
// state.
std::vector<CacheStep> plan_cache_steps(const CacheHistory& history, uint64_t cache_bytes);

}  // namespace vkr::measure
