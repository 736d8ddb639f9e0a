// Times variants against a baseline, interleaved.
#pragma once

#include "replay/engine/dispatch_timer.h"
#include "replay/measure/paired_timing.h"

namespace vkr {

struct InterleavedTimes {
  std::vector<measure::Summary> times;             // The baseline's, and then each variant's.
  std::vector<measure::PairedTiming> comparisons;  // Each variant's.
  Conditions conditions;
};

// `programs[0]` is the baseline. A variant leaves the race once its verdict is clear.
InterleavedTimes time_interleaved(Replayer& replayer, const std::vector<const Program*>& programs,
                                  const MemoryEffects& effects, const TimingOptions& options,
                                  measure::PairedTimingRules rules);

}  // namespace vkr
