#include "replay/search/optimize/final_measurement.h"

#include <algorithm>

#include "common/os/deadline.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

// The fewest that give an interval.
constexpr uint64_t kLeastFinalRounds = 6;
constexpr uint64_t kMostFullRounds = 24;
constexpr uint64_t kMostFinalRounds = 96;
constexpr double kNarrowInterval = 0.02;
constexpr double kShareOfFinalRounds = 0.25;

bool is_gain_unclear(const Trial& trial) {
  const TimeRatio speed = trial.gpu_time().speed;
  return speed.verdict == measure::SpeedVerdict::kUnsure && speed.ratio.value_or(1) < 1;
}

// The host's speed varies from process to process, far more than the GPU's does.
bool is_running_time_imprecise(const Trial& trial) {
  const std::optional<TriedTime> running = trial.running_time();
  return running && running->speed.interval &&
         running->speed.interval->high - running->speed.interval->low > kNarrowInterval;
}

// Each change has already won in the application, so these runs need only agree with that. A clear
// gain in some shapes can be too small to show in the total.
bool saves_gpu_time(const Trial& trial, double threshold) {
  const double ratio = trial.gpu_time().speed.ratio.value_or(1);
  return ratio < 1 - threshold ||
         (ratio < 1 && std::ranges::any_of(trial.shapes(), [](const auto& one) {
            return one.second.time.speed.is_faster();
          }));
}

}  // namespace

double time_for_final_measurement_s(const Workload& workload, const TrialOptions& options,
                                    double limit_s) {
  const double pair_s = 2 * workload.run_s();
  if (!options.times_wall) return (kLeastFinalRounds + 1) * pair_s;
  return std::clamp(kShareOfFinalRounds * limit_s, (2 * kLeastFinalRounds + 1) * pair_s,
                    (kLeastFinalRounds + kMostFinalRounds) * pair_s);
}

bool measure_afresh(const std::vector<ShaderRule>& rules, const Workload& workload,
                    const TrialOptions& options, double time_s, OptimizeResult& result) {
  const Deadline deadline(time_s);
  // If nothing is replaced, both sides are the same program.
  result.gpu_time = {workload.gpu_ns(), workload.gpu_ns(), {measure::SpeedVerdict::kSame, 1.0}};
  result.wall_time = NotMeasured{"no change applies to this application"};
  result.running_time.reset();
  result.rounds = 0;
  if (rules.empty()) return false;
  const ScratchFolder replacements;
  write_rules(replacements.path(), rules);
  Trial trial(options, replacements.path(), [](const log::Log&) {});
  trial.warm_up_original();
  trial.warm_up_variant();
  if (!trial.replaces_any()) return false;

  process::print_message("measuring the result in fresh runs");
  for (uint64_t rounds = kLeastFinalRounds; result.rounds < rounds;) {
    process::progress(strf("round {} of {}", result.rounds + 1, rounds));
    trial.run_round(result.rounds++);
    // With few rounds, a single disturbed one leaves even a large gain without a verdict.
    if (result.rounds == rounds && rounds < kMostFullRounds && is_gain_unclear(trial)) rounds *= 2;
  }
  const bool has_gain = saves_gpu_time(trial, options.threshold);
  while (has_gain && result.rounds < kMostFinalRounds && !deadline.passed() &&
         is_running_time_imprecise(trial)) {
    process::progress(strf("round {}, for the running time", result.rounds + 1));
    // Each side goes first equally often.
    trial.run_wall_round(result.rounds++);
    trial.run_wall_round(result.rounds++);
  }

  result.gpu_time = trial.gpu_time();
  result.running_time = trial.running_time();
  result.wall_time = NotMeasured{"--no-wall-time was given"};
  if (options.times_wall) result.wall_time = trial.wall_time();
  return has_gain && !(result.running_time &&
                       result.running_time->speed.verdict == measure::SpeedVerdict::kSlower);
}

}  // namespace vkr
