// Checks and times a change for a range on dispatches that are smaller than the captured one. They
// are made from the capture, so the application need not run them.
#pragma once

#include "replay/search/optimize/changes.h"

namespace vkr {

// Records the check `sizes`, and narrows the finalist's range to the sizes at which it wins.
void check_smaller_sizes(Finalist& finalist, const Workload& workload);

// Briefly checks and times what a rule runs in place of `captured`, which is the search's captured
// shader or a smaller dispatch of it. Throws if the rule does not apply, or if the GPU is lost.
VariantResult screen_rule(const TargetSearch& search, const RuledVariant& variant,
                          const Shader& captured, double budget_s = 0.3);

}  // namespace vkr
