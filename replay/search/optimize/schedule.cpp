#include "replay/search/optimize/schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/os/signals.h"

namespace vkr {
namespace {

// The search and the checks in replay get at least this share of the time that is left, if the
// later stages can do with the rest.
constexpr double kShareOfReplay = 0.6;
// The plan uses this much of the time by which the limit may be passed.
constexpr double kPlannedOverrunS = 4;

// A run may be slower than the one that was timed, and capturing slows it too.
Schedule::Seconds least_reserves_s(const RunCost& cost) {
  const double run_s = 1.25 * cost.run_s;
  const double start_s = 1.25 * cost.start_s;
  return {0, 0, 0, start_s + 1.5 * run_s + 0.5, start_s + run_s, 2 * start_s + 2 * run_s};
}

double sum_of(const Schedule::Seconds& seconds) {
  return std::accumulate(seconds.begin(), seconds.end(), 0.0);
}

}  // namespace

Schedule::Schedule(double limit_s, double ending_s, std::function<double()> elapsed_s)
    : limit_s_(limit_s),
      last_s_(limit_s + std::max(0.1 * limit_s, 10.0) - ending_s),
      planned_end_s_(std::min(limit_s + kPlannedOverrunS, (limit_s + last_s_) / 2)),
      elapsed_s_(std::move(elapsed_s)) {}

bool Schedule::reserve(const RunCost& cost, bool times_wall) {
  const std::array least_s = least_reserves_s(cost);
  reserved_s_ = kept_s_ = {};
  compiling_s_ = 0;
  const double left_s = most_s(kSearch);
  if (sum_of(least_s) >= left_s) return false;
  Seconds more_s{};
  more_s[kOtherDispatches] = std::min(0.1 * limit_s_, 15.0);
  more_s[kChoice] = std::min(0.12 * limit_s_, 11 * cost.run_s);
  more_s[kConfirmation] =
      cost.start_s + std::min(0.25 * limit_s_, (times_wall ? 60 : 12) * cost.run_s);
  const double spare_s = (1 - kShareOfReplay) * left_s - sum_of(least_s);
  const double scale = std::clamp(spare_s / sum_of(more_s), 0.0, 1.0);
  for (size_t stage = 0; stage < kStages; ++stage) {
    reserved_s_[stage] = least_s[stage] + scale * more_s[stage];
    kept_s_[stage] = (least_s[stage] + reserved_s_[stage]) / 2;
  }
  return true;
}

void Schedule::reserve_for_compiling(double seconds) {
  constexpr double kMostShare = 0.2;
  // Without reserves, the application is not run again.
  if (reserved_s_[kChoice] == 0) return;
  const double added_s = std::min(seconds, kMostShare * limit_s_) - compiling_s_;
  compiling_s_ += added_s;
  reserved_s_[kChoice] += added_s;
  kept_s_[kChoice] += added_s;
}

// Profiling and capturing take four runs.
double Schedule::sufficient_limit_s(const RunCost& cost) {
  const double needed_s =
      4 * (cost.start_s + cost.run_s) + sum_of(least_reserves_s(cost)) / (1 - kShareOfReplay);
  return 30 * std::ceil(needed_s / 30);
}

double Schedule::after_s(const Seconds& seconds, Stage stage) {
  return std::accumulate(seconds.begin() + stage + 1, seconds.end(), 0.0);
}

bool Schedule::run(Stage stage, const std::function<void()>& work, double share) {
  const bool has_ended = os::finish_within(share * most_s(stage), work);
  was_cut_ = was_cut_ || !has_ended;
  return has_ended;
}

}  // namespace vkr
