// The changes that a folder has from earlier runs of `optimize`. They were checked on another
// workload, and may be wrong on this one.
#pragma once

#include "replay/model/optimize.h"
#include "replay/search/capture_search.h"
#include "replay/search/optimize/workload.h"

namespace vkr {

// Removes the changes and the suggestions whose code is damaged, and adds a note for each.
void drop_damaged_changes(const Path& folder, OptimizeResult& result);

// Checks each change on the dispatches of the workload to which it applies. One that is wrong there
// moves to `result.rejected`.
void check_earlier_changes(const Path& folder, const Workload& workload, const TrialOptions& trial,
                           const SearchOptions& options, Schedule& schedule,
                           OptimizeResult& result);

}  // namespace vkr
