// Times variants against a baseline, interleaved.
#pragma once

#include "replay/engine/bench.h"
#include "replay/measure/duel.h"

namespace vkr {

struct RaceResult {
  std::vector<measure::Summary> times;  // The baseline's, and then each variant's.
  std::vector<measure::Duel> duels;     // Each variant's.
  Conditions conditions;
};

// `programs[0]` is the baseline. A variant leaves the race once its verdict is clear.
RaceResult race(Replayer& replayer, const std::vector<const Program*>& programs,
                const Effects& effects, const TimingOptions& options, measure::DuelRules rules);

}  // namespace vkr
