// Finds, in a profile's log, the runs of dispatches that are most worth fusing into one.
#pragma once

#include "replay/timing/ranking.h"

namespace vkr::measure {

// Consecutive dispatches, each of which reads what the one before it wrote.
struct Chain {
  size_t example = 0;  // The index in the log at which its last occurrence starts.
  size_t length = 0;
  uint64_t count = 0;
  // The rest are sums over all occurrences, of what one dispatch in place of each would save.
  uint64_t launches = 0;
  uint64_t barriers = 0;
  uint64_t bytes = 0;
  double share = 0;  // An estimate of the GPU time that this saves, as a share of the whole.
};

// The best come first. The log must have bound ranges, and `rows` are its own.
std::vector<Chain> find_chains(const log::Log& log, const std::vector<Row>& rows, size_t max_count);

}  // namespace vkr::measure
