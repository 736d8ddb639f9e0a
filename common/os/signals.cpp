// The functions of signals.h that are the same on every system.
#include "common/os/signals.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/deadline.h"

namespace vkr::os {
namespace {

thread_local uint64_t time_limit_ns = UINT64_MAX;

}  // namespace

void throw_if_interrupted() {
  if (interruption() != 0) throw Error::could_not("interrupted");
  if (host_time_ns() >= time_limit_ns) throw Error::could_not("the time ran out");
}

uint64_t time_limit() { return time_limit_ns; }
void set_time_limit(uint64_t limit_ns) { time_limit_ns = limit_ns; }

bool finish_within(double limit_s, const std::function<void()>& work) {
  constexpr double kLongestLimitS = 1e9;
  struct Restorer {
    ~Restorer() { time_limit_ns = outer_ns; }
    uint64_t outer_ns = time_limit_ns;
  } const restorer;
  const auto limit_ns = static_cast<uint64_t>(std::clamp(limit_s, 0.0, kLongestLimitS) * 1e9);
  time_limit_ns = std::min(restorer.outer_ns, host_time_ns() + limit_ns);
  try {
    throw_if_interrupted();
    work();
    return true;
  } catch (const Error&) {
    if (interruption() != 0 || host_time_ns() < time_limit_ns) throw;
    return false;
  }
}

}  // namespace vkr::os
