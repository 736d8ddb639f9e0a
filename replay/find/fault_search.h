// Runs the application as often as the kinds of fault that are sought need, and ranks what is
// found.
#pragma once

#include "replay/find/watched_run.h"

namespace vkr {

struct FaultSearchOptions : FindOptions {
  Selector selector;
  double skip_s = 0;
  uint64_t skip_first = 0;
};

struct FaultSearchResult {
  Examination all;  // The likeliest cause is the first of its faults.
  WatchedRun run;   // The last one that looked for the first kind.
};

// The captures of the faults are written from `scratch`.
FaultSearchResult search_for_faults(FaultSearchOptions options, const process::ApplicationRun& run,
                                    const Path& scratch);

// Puts the causes before their effects.
void rank_faults(std::vector<Fault>& faults);

}  // namespace vkr
