// Chooses the workgroups and the phases that the race check logs, if it cannot log them all.
#pragma once

#include <span>

#include "replay/check/sanitize/races/report.h"

namespace vkr::races {

// Returns sorted batches whose events fit in about `budget`, once limit_phases() has thinned them.
// It prefers the `pairs` that touched the same memory, then batches whose invocations differ in
// their barriers, the first and the last, those with unusual counts, and some spread evenly.
Words choose_batches(std::span<const BatchCounts> counts,
                     const std::vector<std::array<uint32_t, 2>>& pairs, uint32_t batch_invocations,
                     uint64_t budget);

// Returns the limits for kLimitWords, so that about `budget` accesses are logged. `outline` is a
// log without accesses, and `accesses` is their number. It prefers the first phase of each kind,
// and the first and last few phases.
Words limit_phases(const std::vector<Site>& sites, const EventLog& outline, uint64_t accesses,
                   uint64_t budget);

}  // namespace vkr::races
