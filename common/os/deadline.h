// A time limit in wall-clock time, which also serves as a stopwatch.
#pragma once

#include <chrono>
#include <cstdint>

namespace vkr {

// The host's monotonic clock, which all processes share.
inline uint64_t host_time_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Counts from its construction.
class Deadline {
 public:
  explicit Deadline(double limit_s = 0) : limit_s_(limit_s) {}

  double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  double left_s() const { return limit_s_ - elapsed_s(); }
  bool passed() const { return elapsed_s() >= limit_s_; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double limit_s_;
};

}  // namespace vkr
