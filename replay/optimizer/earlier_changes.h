// The changes that a folder has from earlier runs of `optimize`. They were checked on another
// workload, and may be wrong on this one.
#pragma once

#include "replay/optimizer/workload.h"
#include "replay/results/optimize.h"
#include "replay/tuning/capture_search.h"

namespace vkr {

// Removes the changes and the suggestions whose code is damaged, and adds a note for each.
void drop_damaged_changes(const Path& folder, OptimizeResult& result);

// Checks each change on the dispatches of the workload to which it applies. One that is wrong there
// moves to `result.rejected`.
void check_earlier_changes(const Path& folder, const Workload& workload, const TrialOptions& trial,
                           const SearchOptions& options, OptimizeResult& result);

}  // namespace vkr
