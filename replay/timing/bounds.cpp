#include "replay/timing/bounds.h"

#include <algorithm>

namespace vkr::measure {

Bounds find_bounds(const DispatchWork& work, double time_ns, const DeviceRates& device) {
  const auto moved_bytes = static_cast<double>(work.read_bytes + work.written_bytes);
  Bounds bounds{work, device, moved_bytes / time_ns, std::min(device.launch_ns / time_ns, 1.0)};
  if (const auto units = device.compute_units)
    bounds.fills_device =
        work.workgroups >= *units && work.invocations >= *units * device.invocations_per_unit;
  double memory_share = moved_bytes / device.peak_gb_per_s / time_ns;
  // A dispatch that beats the memory finds its data in a cache, or reads less than it may.
  if (memory_share > 1.1) memory_share = 0;
  bounds.most_gain = std::max(1 - bounds.launch_share - memory_share, 0.0);
  if (bounds.launch_share >= 0.5)
    bounds.bound = Bound::kLaunch;
  else if (memory_share >= 0.6 * (1 - bounds.launch_share))
    bounds.bound = Bound::kMemory;
  else if (!bounds.fills_device.value_or(true))
    bounds.bound = Bound::kGrid;
  return bounds;
}

}  // namespace vkr::measure
