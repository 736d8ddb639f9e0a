// The part of a comparison that uses the driver, and so runs in a child process.
#pragma once

#include "replay/compare/compare_variants.h"

namespace vkr {

struct VariantToRun {
  const Shader* shader;
  VariantResult known;  // What is known of it before it runs, such as its label.
};

// Receives a variant's index and the result of its output check.
using OnChecked = std::function<void(size_t, const OutputCheck&)>;

// Checks the captured shader and calls `on_baseline_ran`. Then it builds and checks each variant,
// and times those that are not wrong against the captured shader.
Comparison run_timing_round(const CaptureFolder& folder, const Shader& captured,
                            const std::vector<VariantToRun>& variants,
                            const ComparisonOptions& options,
                            const std::function<void()>& on_baseline_ran,
                            const OnChecked& on_checked);

}  // namespace vkr
