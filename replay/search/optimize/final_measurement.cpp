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

// Each change has already won in the application. A clear gain in some shapes can be too small to
// show in the total. Where there are too few rounds for an interval, all must agree.
bool saves_gpu_time(const Trial& trial, double threshold) {
  const TimeRatio speed = trial.gpu_time().speed;
  if (!speed.interval)
    return speed.ratio.value_or(1) < 1 - threshold && trial.was_faster_in_each_round();
  return speed.is_faster() ||
         (speed.ratio.value_or(1) < 1 && std::ranges::any_of(trial.shapes(), [](const auto& one) {
            return one.second.time.speed.is_faster();
          }));
}

class FinalRounds {
 public:
  FinalRounds(Trial& trial, const RunCost& cost, Schedule& schedule)
      : trial_(trial), cost_(cost), schedule_(schedule) {}

  uint64_t gpu_rounds = 0;
  uint64_t wall_rounds = 0;

  // Each set of rounds starts the server three times.
  void time_server() {
    const auto rounds_within = [&](double time_s) {
      return (time_s - 3 * cost_.start_s) / pair_s();
    };
    const auto most_rounds = [&] { return rounds_within(schedule_.most_s(kStage) / kMargin); };
    do {
      const auto count = static_cast<uint32_t>(std::clamp(
          rounds_within(schedule_.planned_s(kStage)),
          std::clamp<double>(most_rounds(), 1, kLeastFinalRounds), 2.0 * kLeastFinalRounds));
      trial_.expect_rounds(count);
      for (const uint64_t end = gpu_rounds + count; gpu_rounds < end; ++gpu_rounds)
        trial_.run_round(gpu_rounds);
    } while (gpu_rounds < kMostFullRounds && is_gain_unclear(trial_) &&
             most_rounds() >= kLeastFinalRounds);
  }

  void time_gpu() {
    for (uint64_t rounds = kLeastFinalRounds; gpu_rounds < rounds && has_room();) {
      process::progress(strf("round {} of {}", gpu_rounds + 1, rounds));
      trial_.run_round(gpu_rounds);
      if (!trial_.replaces_any()) return;
      // With few rounds, a single disturbed one leaves even a large gain without a verdict.
      if (++gpu_rounds == rounds && rounds < kMostFullRounds && is_gain_unclear(trial_))
        rounds *= 2;
    }
  }

  void time_wall(bool has_gain) {
    // The GPU's gain is confirmed by now, so a narrower interval is worth only a little time.
    constexpr double kMostAddedShare = 0.2;
    const Deadline narrowing(kMostAddedShare * schedule_.elapsed_s());
    // Each side goes first equally often.
    const auto needs_more = [&] {
      return wall_rounds < kLeastFinalRounds || wall_rounds % 2 != 0 ||
             (has_gain && wall_rounds < kMostFinalRounds && !narrowing.passed() &&
              schedule_.planned_s(kStage) > 2 * pair_s() && is_running_time_imprecise(trial_));
    };
    for (; needs_more() && has_room(); ++wall_rounds) {
      process::progress(strf("round {}, for the running time", wall_rounds + 1));
      trial_.run_wall_round(wall_rounds);
    }
  }

 private:
  static constexpr Schedule::Stage kStage = Schedule::kConfirmation;
  static constexpr double kMargin = 1.1;

  double pair_s() const { return 2 * cost_.run_s; }
  bool has_room() const { return gpu_rounds == 0 || schedule_.most_s(kStage) > kMargin * pair_s(); }

  Trial& trial_;
  RunCost cost_;
  Schedule& schedule_;
};

}  // namespace

bool measure_afresh(const std::vector<ShaderRule>& rules, const Workload& workload,
                    const TrialOptions& options, Schedule& schedule, OptimizeResult& result) {
  // If nothing is replaced, both sides are the same program.
  result.gpu_time = {workload.gpu_ns(), workload.gpu_ns(), {measure::SpeedVerdict::kSame, 1.0}};
  result.wall_time = NotMeasured{"no change applies to this application"};
  result.running_time.reset();
  result.rounds = 0;
  if (std::ranges::all_of(rules, [&](const auto& one) { return workload.sample(one).empty(); }))
    return false;
  const ScratchFolder replacements;
  write_rules(replacements.path(), rules);
  Trial trial(options, replacements.path(), [](const log::Log&) {});
  FinalRounds rounds(trial, workload.cost(), schedule);
  process::print_activity("measuring the result in fresh runs");
  const bool has_ended = schedule.run(Schedule::kConfirmation, [&] {
    options.lifetime.has_load() ? rounds.time_server() : rounds.time_gpu();
  });
  if (!has_ended && rounds.gpu_rounds == 0) {
    result.gpu_time.reset();
    result.wall_time = NotMeasured{"the time ran out"};
  }
  if (rounds.gpu_rounds == 0 || !trial.replaces_any()) return false;

  const bool has_gain = saves_gpu_time(trial, options.threshold);
  if (trial.needs_wall_rounds())
    schedule.run(Schedule::kConfirmation, [&] { rounds.time_wall(has_gain); });
  result.rounds = std::max(rounds.gpu_rounds, rounds.wall_rounds);
  result.gpu_time = trial.gpu_time();
  result.running_time = trial.running_time();
  result.wall_time = trial.wall_time();
  return has_gain && !(result.running_time &&
                       result.running_time->speed.verdict == measure::SpeedVerdict::kSlower);
}

}  // namespace vkr
