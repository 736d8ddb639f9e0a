#include "replay/engine/race.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "replay/engine/deadline.h"

namespace vkr {

RaceResult race(Replayer& replayer, const std::vector<const Program*>& programs,
                const Effects& effects, const TimingOptions& options, measure::DuelRules rules) {
  // Short enough that the clock speed is the same for all of a round.
  constexpr double kTurnS = 0.001;
  constexpr uint64_t kMinRounds = 3;
  Bench bench(replayer, programs, effects, options);
  bench.warm_up();

  // With more variants there are more chances of a false call.
  rules.alpha /= static_cast<double>(std::max<size_t>(programs.size() - 1, 1));
  RaceResult result{{}, std::vector(programs.size() - 1, measure::Duel(rules)), bench.conditions()};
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
      result.duels[index - 1].add(baseline_ns, measure::middle_mean(samples[index].back()));
      return !options.iterations && result.duels[index - 1].look();
    });
  }
  for (measure::Duel& duel : result.duels) duel.finish();
  for (const measure::Batches& batches : samples)
    result.times.push_back(measure::summarize(batches));
  return result;
}

}  // namespace vkr
