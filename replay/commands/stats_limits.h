// What got worse between two compiles, and the limits that CI sets on that.
#pragma once

#include "replay/commands/result.h"

namespace vkr {

struct StatsLimits {
  std::optional<uint64_t> vgprs;
  std::optional<uint64_t> spills;
  std::optional<uint64_t> vgpr_gain;
  bool no_new_spills = false;

  bool any() const { return vgprs || spills || compares(); }
  bool compares() const { return vgpr_gain || no_new_spills; }
};

// Sets the entry's "changes" from `before` (null if there is nothing to compare with) and its
// "broken_limits". A limit that cannot be told from the driver's statistics is not passed. All
// spills of a new shader are new.
ExitStatus judge_statistics(Json& entry, const Json& before, const StatsLimits& limits,
                            bool is_new);

}  // namespace vkr
