#include "replay/worker/timing/interleaved_timing.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "common/os/deadline.h"

namespace vkr {

InterleavedTimes time_interleaved(Replayer& replayer, const std::vector<const Program*>& programs,
                                  const MemoryEffects& effects, const TimingOptions& options,
                                  measure::PairedTimingRules rules) {
  // How long each program runs in a round. It is short enough for the GPU's clock to stay the same
  // throughout the round.
  constexpr double kBatchS = 0.001;
  constexpr uint64_t kMinRounds = 3;
  DispatchTimer timer(replayer, programs, effects, options);
  timer.warm_up();

  // Every variant is another chance of a wrong verdict, so the error rate is divided among them
  // (the Bonferroni correction).
  rules.alpha /= static_cast<double>(std::max<size_t>(programs.size() - 1, 1));
  InterleavedTimes result{
      {}, std::vector(programs.size() - 1, measure::PairedTiming(rules)), timer.conditions()};
  std::vector<measure::Batches> samples(programs.size());
  std::vector<size_t> active(programs.size());
  std::iota(active.begin(), active.end(), 0);
  std::mt19937 random(std::random_device{}());
  const Deadline budget(options.budget_s.value_or(5));
  for (uint64_t round = 0;
       options.iterations ? round < *options.iterations
                          : round < kMinRounds || (active.size() > 1 && !budget.passed());
       ++round) {
    std::ranges::shuffle(active, random);
    measure::Batches batches =
        timer.run(active, options.iterations ? 1 : timer.dispatches_in(kBatchS, active));
    for (size_t i = 0; i < active.size(); ++i) samples[active[i]].push_back(std::move(batches[i]));
    const double baseline_ns = measure::middle_mean(samples[0].back());
    std::erase_if(active, [&](size_t index) {
      if (index == 0) return false;
      result.paired_timings[index - 1].add(baseline_ns,
                                           measure::middle_mean(samples[index].back()));
      return !options.iterations && result.paired_timings[index - 1].try_to_decide();
    });
  }
  for (measure::PairedTiming& paired : result.paired_timings) paired.finish();
  for (const measure::Batches& batches : samples)
    result.times.push_back(measure::summarize(batches));
  return result;
}

}  // namespace vkr
