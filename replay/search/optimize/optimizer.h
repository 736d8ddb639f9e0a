// Runs the stages of `optimize`, from the profile to the folder. docs/changes.md lists them.
#pragma once

#include "replay/application/trial.h"
#include "replay/model/optimize.h"
#include "replay/search/capture_search.h"

namespace vkr {

struct OptimizerOptions {
  Path output;
  std::optional<double> time_limit_s;  // It must be set before the search.
  Path from;                           // A folder or a pack, whose changes are tried first.
  Selector selector;
  SearchOptions search{.max_candidates = 1000};
  TrialOptions trial;
};

OptimizeResult run_optimizer(OptimizerOptions options);

}  // namespace vkr
