// Times variants against a baseline in interleaved rounds, so that changes in the GPU's clock
// affect all of them alike.
#pragma once

#include "replay/timing/paired_timing.h"
#include "replay/worker/timing/dispatch_timer.h"

namespace vkr {

struct InterleavedTimes {
  // The baseline's times come first, followed by those of each variant.
  std::vector<measure::Summary> times;
  // The comparison of each variant with the baseline.
  std::vector<measure::PairedTiming> paired_timings;
  Conditions conditions;
};

// `programs[0]` is the baseline. A variant is left out of further rounds once its verdict is clear,
// unless `options` fixes the number of iterations.
InterleavedTimes time_interleaved(Replayer& replayer, const std::vector<const Program*>& programs,
                                  const MemoryEffects& effects, const TimingOptions& options,
                                  measure::PairedTimingRules rules);

}  // namespace vkr
