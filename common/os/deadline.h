// A time limit in wall-clock time, which also serves as a stopwatch.
#pragma once

#include <chrono>

namespace vkr {

// Counts from its construction.
class Deadline {
 public:
  explicit Deadline(double limit_s = 0) : limit_s_(limit_s) {}

  double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  bool passed() const { return elapsed_s() >= limit_s_; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double limit_s_;
};

}  // namespace vkr
