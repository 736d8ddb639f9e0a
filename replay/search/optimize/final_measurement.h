// Measures the result of `optimize` afresh, in separate runs with and without its rules.
#pragma once

#include "replay/model/optimize.h"
#include "replay/search/optimize/workload.h"

namespace vkr {

// How much of the time limit to leave for measure_afresh().
double time_for_final_measurement_s(const Workload& workload, const TrialOptions& options,
                                    double limit_s);

// Sets the times and the rounds of `result`, and returns whether the rules make the application
// faster. It takes longer than `time_s` only if a verdict needs that.
bool measure_afresh(const std::vector<ShaderRule>& rules, const Workload& workload,
                    const TrialOptions& options, double time_s, OptimizeResult& result);

}  // namespace vkr
