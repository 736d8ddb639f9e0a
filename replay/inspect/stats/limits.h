// What got worse between two compiles of a shader, and the limits that a CI job sets on that.
#pragma once

#include "replay/model/stats.h"

namespace vkr {

struct StatsLimits {
  std::optional<uint64_t> vgprs;
  std::optional<uint64_t> spills;
  std::optional<uint64_t> vgpr_gain;
  bool no_new_spills = false;

  bool need_earlier_compile() const { return vgpr_gain || no_new_spills; }
};

// Sets the entry's changes and broken limits, and returns the exit status. `before` is null if
// there is no earlier compile. For a shader that `is_new`, all spills count as new. A limit that
// cannot be checked with this driver's statistics is not passed.
ExitStatus apply_limits(StatsEntry& entry, const StatsEntry* before, const StatsLimits& limits,
                        bool is_new);

}  // namespace vkr
