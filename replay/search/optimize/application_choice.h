// Lets the application choose among the finalists, by running them in turn with its own shaders.
#pragma once

#include "replay/search/optimize/finalists.h"

namespace vkr {

// Leaves the fastest finalist of each target, and one for other sizes, if each is clearly faster
// than what the `existing` rules give.
void choose_in_application(Finalists& finalists, Workload& workload, const TrialOptions& options,
                           std::vector<ShaderRule> existing, Schedule& schedule);

}  // namespace vkr
