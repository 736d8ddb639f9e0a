// Converts GPU timestamps to nanoseconds.
#pragma once

#include <cstdint>

namespace vkr {

// The timestampValidBits of a queue family, and the timestampPeriod of its device.
struct Clock {
  uint32_t valid_bits = 0;
  double period_ns = 1;
};

// The counter wraps at valid_bits, so subtract first and mask afterwards.
inline double elapsed_ns(uint64_t begin, uint64_t end, Clock clock) {
  const uint64_t mask = clock.valid_bits >= 64 ? UINT64_MAX : (uint64_t{1} << clock.valid_bits) - 1;
  return static_cast<double>((end - begin) & mask) * clock.period_ns;
}

}  // namespace vkr
