// Checks variants and times them against the captured shader, on one capture. This is the core of
// `compare`, `tune`, `pgo` and `try`.
#pragma once

#include "replay/engine/options.h"
#include "replay/results/comparison.h"
#include "replay/variant/variant.h"

namespace vkr {

struct ComparisonOptions {
  ReplayOptions replay;
  CheckOptions check;
  TimingOptions timing;
  measure::PairedTimingRules rules;
  IsaOptions isa;
};

// The result has the variants in the order given. A variant that does not compile, or that crashes
// or hangs the driver, gets an error, and the others still get their results.
Comparison compare_variants(const CaptureFolder& folder, VariantMaker& maker,
                            const std::vector<VariantSpec>& specs,
                            const ComparisonOptions& options);

}  // namespace vkr
