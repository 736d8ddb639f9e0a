// `vkreplay optimize`: searches an application's costliest shaders, and keeps the changes that make
// the application faster.
#pragma once

#include "replay/search/optimize/optimizer.h"

namespace vkr::commands {

// Sums in another order differ by less. It applies if the user gives no tolerance.
constexpr double kDefaultOptimizeNmse = 1e-7;

struct OptimizeRequest : OptimizerOptions {
  bool exact = false;  // Only bit-exact changes are allowed.
  std::vector<Path> description_files;
  std::vector<std::string> accepted;  // The ids of suggestions that become changes.
  bool everywhere = false;            // Those changes apply to every dispatch of their pipelines.
};

// Without an application, it only accepts suggestions.
OptimizeResult optimize(OptimizeRequest request);

}  // namespace vkr::commands
