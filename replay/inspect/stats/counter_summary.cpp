#include "replay/inspect/stats/counter_summary.h"

#include "common/base/text.h"

namespace vkr::isa {

bool is_hit_percentage(const std::string& counter_name) {
  return counter_name.ends_with("cache hit ratio");
}

CounterSummary summarize_counters(const std::map<std::string, double>& values, double time_ns) {
  const auto find = [&](const std::string& name, double max) {
    const auto found = values.find(name);
    // The hit ratio of a cache that had no requests is NaN, which fails these comparisons.
    return found != values.end() && found->second >= 0 && found->second <= max
               ? std::optional(found->second)
               : std::nullopt;
  };
  CounterSummary summary{find("GPU active cycles", 0x1p64)};
  // "GPU Core Clocks" is the name of the same counter in Intel's driver.
  if (!summary.gpu_cycles) summary.gpu_cycles = find("GPU Core Clocks", 0x1p64);
  if (summary.gpu_cycles == 0.0) summary.gpu_cycles.reset();
  if (summary.gpu_cycles && time_ns > 0) summary.clock_mhz = *summary.gpu_cycles / time_ns * 1000;
  for (size_t level = 0; level < 3; ++level)
    summary.hit_percent[level] = find(strf("L{} cache hit ratio", level), 100);
  return summary;
}

}  // namespace vkr::isa
