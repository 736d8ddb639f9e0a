// Measures the result of `optimize` afresh, in separate runs with and without its rules.
#pragma once

#include "replay/search/optimize/workload.h"

namespace vkr {

// Sets the times and the rounds of `result`, and returns whether the rules make the application
// faster. It has no times if the schedule left no room for them.
bool measure_afresh(const std::vector<ShaderRule>& rules, const Workload& workload,
                    const TrialOptions& options, Schedule& schedule, OptimizeResult& result);

}  // namespace vkr
