// `vkreplay optimize`: searches an application's costliest shaders, and keeps the changes that make
// the application faster.
#pragma once

#include "replay/application/trial.h"
#include "replay/model/optimize.h"
#include "replay/search/capture_search.h"

namespace vkr::commands {

// Sums in another order differ by less. It applies if the user gives no tolerance.
constexpr double kDefaultOptimizeNmse = 1e-7;

struct OptimizeRequest {
  Path output;
  double time_limit_s = 300;
  bool exact = false;  // Only bit-exact changes are allowed.
  std::vector<Path> description_files;
  std::vector<std::string> accepted;  // The ids of suggestions that become changes.
  bool everywhere = false;            // Those changes apply to every dispatch of their pipelines.
  Selector selector;
  SearchOptions search{.max_candidates = 1000};
  TrialOptions trial;  // Only its application, window and `times_wall` are given.
};

// Without an application, it only accepts suggestions.
OptimizeResult optimize(OptimizeRequest request);

}  // namespace vkr::commands
