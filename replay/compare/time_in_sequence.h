// Times variants among the steps around them, which may overlap them.
#pragma once

#include "replay/compare/compare_variants.h"
#include "replay/compare/step_variants.h"

namespace vkr {

// Sets `in_sequence` for each variant of `result` that is right. `shaders_of_variant` gives the
// shaders of the one with that index. It does nothing if `folder` has no steps but the replaced
// ones. The steps of `like_steps` run each variant too.
void time_in_sequence(const CaptureFolder& folder, const StepVariants& variants,
                      const std::function<StepShaders(size_t)>& shaders_of_variant,
                      std::vector<uint32_t> like_steps, const ComparisonOptions& options,
                      Comparison& result);

}  // namespace vkr
