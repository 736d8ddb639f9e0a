#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

namespace vkr::measure {

struct CounterSummary {
  std::optional<double> gpu_cycles;
  std::optional<double> clock_mhz;
  std::array<std::optional<double>, 3> hit_percent;  // L0, L1, L2.
};

// RADV's hit ratios claim bytes as their unit.
bool is_hit_percentage(const std::string& counter_name);

// `time_ns`: of the same dispatch at the same clock, or 0 if it is not known.
CounterSummary summarize_counters(const std::map<std::string, double>& values, double time_ns);

}  // namespace vkr::measure
