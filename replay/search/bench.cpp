#include "replay/search/bench.h"

#include "common/base/parallel.h"
#include "common/os/signals.h"

namespace vkr {

std::vector<Measured<std::string>> ReplayBench::identify(const std::vector<VariantSpec>& specs) {
  std::vector<Measured<std::string>> ids(specs.size());
  parallel_for(specs.size(), [&](size_t i) {
    try {
      ids[i] = content_id(maker_.make(specs[i]));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      ids[i] = NotMeasured{error.what()};
    }
  });
  return ids;
}

Comparison ReplayBench::screen(const std::vector<VariantSpec>& specs, ScreeningOptions screening,
                               std::optional<double> give_up_above) {
  const double budget_s = screening.is_automatic ? 0.5 : 1;
  ComparisonOptions options = options_;
  options.screening = screening;
  options.screening.dropped = dropped_;
  options.screening.guards = true;
  options.timing.budget_s = std::min(options.timing.budget_s.value_or(budget_s), budget_s);
  if (give_up_above) options.rules.give_up_above = *give_up_above;
  return screen_variants(folder_, maker_, specs, options);
}

}  // namespace vkr
