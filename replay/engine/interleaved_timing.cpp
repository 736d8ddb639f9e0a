#include "replay/engine/interleaved_timing.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "common/os/deadline.h"

namespace vkr {

InterleavedTimes time_interleaved(Replayer& replayer, const std::vector<const Program*>& programs,
                                  const MemoryEffects& effects, const TimingOptions& options,
                                  measure::PairedTimingRules rules) {
  // Short enough that the clock speed is the same for all of a round.
  constexpr double kTurnS = 0.001;
  constexpr uint64_t kMinRounds = 3;
  DispatchTimer bench(replayer, programs, effects, options);
  bench.warm_up();

  // With more variants there are more chances of a false call.
  rules.alpha /= static_cast<double>(std::max<size_t>(programs.size() - 1, 1));
  InterleavedTimes result{
      {}, std::vector(programs.size() - 1, measure::PairedTiming(rules)), bench.conditions()};
  std::vector<measure::Batches> samples(programs.size());
  std::vector<size_t> running(programs.size());
  std::iota(running.begin(), running.end(), 0);
  std::mt19937 random(std::random_device{}());
  const Deadline budget(options.budget_s.value_or(5));
  for (uint64_t round = 0;
       options.iterations ? round < *options.iterations
                          : round < kMinRounds || (running.size() > 1 && !budget.passed());
       ++round) {
    std::ranges::shuffle(running, random);
    measure::Batches batches =
        bench.run(running, options.iterations ? 1 : bench.dispatches_in(kTurnS, running));
    for (size_t i = 0; i < running.size(); ++i)
      samples[running[i]].push_back(std::move(batches[i]));
    const double baseline_ns = measure::middle_mean(samples[0].back());
    std::erase_if(running, [&](size_t index) {
      if (index == 0) return false;
      result.comparisons[index - 1].add(baseline_ns, measure::middle_mean(samples[index].back()));
      return !options.iterations && result.comparisons[index - 1].look();
    });
  }
  for (measure::PairedTiming& timing : result.comparisons) timing.finish();
  for (const measure::Batches& batches : samples)
    result.times.push_back(measure::summarize(batches));
  return result;
}

}  // namespace vkr
