// Checks and times variants against the captured shader: the core of `compare` and `tune`.
#pragma once

#include "replay/commands/result.h"
#include "replay/engine/options.h"
#include "replay/measure/paired_timing.h"
#include "replay/variant/variant.h"

namespace vkr {

struct ContestOptions {
  ReplayOptions replay;
  CheckOptions check;
  TimingOptions timing;
  measure::PairedTimingRules rules;
  IsaOptions isa;
};

// "device", "baseline", "notes", and "variants" in the order given. A variant that does not
// compile, or crashes or hangs the driver, has an "error" and costs no other its result.
Result hold_contest(const CaptureFolder& folder, VariantMaker& maker,
                    const std::vector<VariantSpec>& specs, const ContestOptions& options);

}  // namespace vkr
