// Derives the GPU's clock frequency and cache hit rates from hardware performance counters.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

namespace vkr::isa {

struct CounterSummary {
  std::optional<double> gpu_cycles;
  std::optional<double> clock_mhz;
  std::array<std::optional<double>, 3> hit_percent;  // For the L0, L1 and L2 caches.
};

// Whether the counter is a cache hit rate in percent. This goes by the name, because RADV reports
// bytes as the unit of these counters.
bool is_hit_percentage(const std::string& counter_name);

// `time_ns` is the time of the same dispatch at the same clock frequency, or 0 if it is not known.
CounterSummary summarize_counters(const std::map<std::string, double>& values, double time_ns);

}  // namespace vkr::isa
