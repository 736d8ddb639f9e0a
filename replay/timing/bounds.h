// Says what limits a dispatch's speed, from its traffic, its grid and what the device can do.
#pragma once

#include <cstdint>
#include <optional>

namespace vkr::measure {

struct DeviceRates {
  double peak_gb_per_s = 0;  // Of reading memory that is not in the caches.
  double launch_ns = 0;      // The time of a dispatch that does nothing.
  std::optional<uint32_t> compute_units;
  // The invocations that keep all the arithmetic units of one compute unit busy.
  uint32_t invocations_per_unit = 1;
};

struct DispatchWork {
  // Each byte counts once, however often it is accessed.
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
  bool is_upper_limit = false;  // The bytes that it reads are not known, so all that it may count.
  double workgroups = 0;
  double invocations = 0;
};

enum class Bound { kLaunch, kMemory, kGrid, kCompute };

struct Bounds {
  DispatchWork work;
  DeviceRates device;
  double gb_per_s = 0;
  double launch_share = 0;
  std::optional<bool> fills_device;
  Bound bound = Bound::kCompute;
  // The share of the time that would be saved if only the launch and the traffic were left.
  double most_gain = 0;
};

Bounds find_bounds(const DispatchWork& work, double time_ns, const DeviceRates& device);

}  // namespace vkr::measure
