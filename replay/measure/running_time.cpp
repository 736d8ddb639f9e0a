#include "replay/measure/running_time.h"

#include <set>

namespace vkr::measure {

double running_ns(const log::Log& log) {
  // The parts of one submission are logged within this time of each other.
  constexpr double kSameSubmissionS = 20e-6;
  std::vector<bool> seen(log.shapes.size());
  std::set<std::pair<uint32_t, uint32_t>> paused_between;
  double total_s = 0;
  double pause_s = 0;  // Before the current submission.
  log::Dispatch previous;
  for (size_t i = 0; i < log.dispatches.size(); ++i) {
    const log::Dispatch dispatch = log.dispatches[i];
    const bool follows =
        i > 0 && log.devices[dispatch.device].process == log.devices[previous.device].process;
    const double gap_s = follows ? dispatch.host_s - previous.host_s : 0;
    if (gap_s > kSameSubmissionS || !follows) {
      total_s += pause_s;
      pause_s = 0;
    }
    const bool is_first_pause =
        gap_s > kSameSubmissionS && paused_between.emplace(previous.shape, dispatch.shape).second;
    if (!is_first_pause) pause_s += gap_s;
    if (!seen[dispatch.shape]) pause_s = 0;
    seen[dispatch.shape] = true;
    previous = dispatch;
  }
  return (total_s + pause_s) * 1e9;
}

}  // namespace vkr::measure
