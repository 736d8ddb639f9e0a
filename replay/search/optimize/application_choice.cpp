#include "replay/search/optimize/application_choice.h"

#include <algorithm>
#include <numeric>

#include "common/os/deadline.h"
#include "replay/process/progress.h"
#include "replay/store/optimized_folder.h"

namespace vkr {
namespace {

constexpr double kCostOfOwnChange = 1.02;

// The finalists of one target. The first has turn 1, and turn 0 is without any of them.
using Rivals = std::vector<Finalist*>;

// Targets whose dispatches overlap share their time, so they are measured in different runs.
// The last of `most_groups` takes those for which there is no other.
std::vector<std::vector<Rivals>> group_apart(Finalists& finalists, const Workload& workload,
                                             size_t most_groups) {
  std::vector<Rivals> targets;
  for (Finalist& one : finalists.left) {
    if (targets.empty() || targets.back()[0]->search != one.search) targets.emplace_back();
    targets.back().push_back(&one);
  }
  std::vector<std::vector<Rivals>> groups;
  for (const Rivals& rivals : targets) {
    const auto overlaps = [&](const Rivals& other) {
      return workload.overlap(rivals[0]->search->target, other[0]->search->target);
    };
    const auto fitting = std::ranges::find_if(
        groups, [&](const auto& group) { return std::ranges::none_of(group, overlaps); });
    if (fitting != groups.end())
      fitting->push_back(rivals);
    else
      (groups.size() < most_groups ? groups.emplace_back() : groups.back()).push_back(rivals);
  }
  return groups;
}

// Dispatches that overlap end with the slowest, so a change to one may gain nothing until the
// others are changed too. Each shape that is yet to be measured therefore runs with its first
// finalist.
std::vector<ShaderRule> with_likely_winners(const std::vector<ShaderRule>& settled,
                                            const std::vector<std::vector<Rivals>>& groups,
                                            size_t first_group) {
  std::vector<ShaderRule> rules;
  for (size_t i = first_group; i < groups.size(); ++i)
    for (const Rivals& rivals : groups[i]) rules.push_back(rivals[0]->rule);
  put_narrowest_first(rules);
  rules.insert(rules.begin(), settled.begin(), settled.end());
  return rules;
}

// A rare dispatch gives few samples in the application. Replay's clear verdict then counts, if
// those samples bear it out.
bool shows_gain(const ShapeChange& change, size_t pairs) {
  constexpr size_t kLeastPairs = 3;
  constexpr double kWorstRatio = 0.95;
  if (change.speed.verdict != measure::SpeedVerdict::kUnsure) return change.speed.is_faster();
  return pairs >= kLeastPairs && change.replay.is_faster() &&
         change.speed.ratio.value_or(1) < std::min(kWorstRatio, (1 + *change.replay.ratio) / 2);
}

class GroupMeasurement {
 public:
  GroupMeasurement(const std::vector<Rivals>& group, const std::vector<ShaderRule>& settled,
                   double threshold)
      : turns_(1 + std::ranges::max(group, {}, &Rivals::size).size()), alternation_(turns_) {
    for (uint32_t turn = 0; turn < turns_; ++turn) {
      std::vector<ShaderRule> rules;
      for (const Rivals& rivals : group) {
        if (turn == 0 || turn > rivals.size()) continue;
        Finalist* finalist = rivals[turn - 1];
        rules.push_back(finalist->rule);
        measure::PairedTimingRules timing{threshold};
        timing.alpha /= static_cast<double>(rivals.size());
        Words classes = finalist->search->target.band.classes;
        if (!finalist->change.range) classes.resize(1);
        comparisons_.try_emplace(finalist, classes, turn, timing);
      }
      put_narrowest_first(rules);
      rules.insert(rules.end(), settled.begin(), settled.end());
      write_rules(alternation_.folder(turn), rules);
    }
  }

  void run(Workload& workload, const TrialOptions& options, double time_s) {
    // An application with one such dispatch in a run needs many runs for a verdict.
    constexpr size_t kLeastRounds = 12;
    constexpr double kMostLoads = 8;
    process::ApplicationRun application = options.run();
    const RunCost& cost = workload.cost();
    application.loads =
        static_cast<uint32_t>(std::clamp((time_s - cost.start_s) / cost.run_s, 1.0, kMostLoads));
    // A server is started again only if it has given too few samples.
    const Deadline deadline(options.lifetime.has_load() ? 0 : time_s - cost.run_s);
    for (size_t runs = 0; runs < (kLeastRounds + 4) * turns_; ++runs) {
      const log::Log log = alternation_.run(application).log;
      const measure::Segments segments =
          measure::find_segments(log, workload.classes().classify(log), options.window);
      bool needs_more = false;
      for (auto& [finalist, comparison] : comparisons_) {
        comparison.add_run(segments);
        measure::PairedTiming& timing = comparison.timing();
        if (!timing.try_to_decide() && (!deadline.passed() || timing.rounds() < kLeastRounds))
          needs_more = true;
      }
      if (!needs_more) break;
    }
  }

  // Gives each finalist its time, and each but the winner a reason. Returns the winner, or null.
  Finalist* decide(const Rivals& rivals, bool has_ended) {
    Finalist* winner = nullptr;
    Finalist* for_range = nullptr;
    double best_score = 0;
    for (Finalist* one : rivals) {
      measure::TurnComparison& comparison = comparisons_.at(one);
      ShapeChange& change = one->change;
      comparison.timing().finish();
      if (comparison.timing().rounds() > 0) change.speed = TimeRatio::of(comparison.timing());
      const bool has_gain = shows_gain(change, comparison.timing().rounds());
      if (!has_ended && !has_gain && change.speed.verdict != measure::SpeedVerdict::kSlower) {
        change.reason = "the time ran out before the application had shown a gain";
        continue;
      }
      if (!has_gain || comparison.saved_ns() <= 0) {
        change.reason = change.speed.verdict == measure::SpeedVerdict::kSlower
                            ? "it is slower in the application"
                            : "it is not clearly faster in the application";
        change.reason += strf(" (time ratio {:.3f}, from {})", change.speed.ratio.value_or(1),
                              count_text(comparison.timing().rounds(), "pair"));
        continue;
      }
      change.reason = "another candidate does better in the application";
      if (change.range && for_range == nullptr) for_range = one;
      const double score =
          one->search->search.pool().score_of(one->spec, *change.speed.ratio, change.check.verdict);
      if (winner != nullptr && score >= best_score) continue;
      winner = one;
      best_score = score;
    }
    // A change for one shape costs a pipeline of its own.
    if (for_range != nullptr &&
        *for_range->change.speed.ratio < kCostOfOwnChange * *winner->change.speed.ratio &&
        !winner->change.range)
      winner = for_range;
    if (winner != nullptr) winner->change.reason.clear();
    // It serves the sizes to which the winner does not apply.
    if (for_range != nullptr && !winner->change.range) for_range->change.reason.clear();
    return winner;
  }

 private:
  uint32_t turns_;
  Alternation alternation_;
  std::map<Finalist*, measure::TurnComparison> comparisons_;
};

}  // namespace

void choose_in_application(Finalists& finalists, Workload& workload, const TrialOptions& options,
                           std::vector<ShaderRule> existing, Schedule& schedule) {
  const double time_s =
      std::min(schedule.reserved_s(Schedule::kChoice), schedule.most_s(Schedule::kChoice));
  const double runs = schedule.most_s(Schedule::kChoice) / workload.cost().run_s;
  const std::vector<std::vector<Rivals>> groups =
      group_apart(finalists, workload,
                  options.lifetime.has_load() ? 1 : static_cast<size_t>(std::max(runs / 3, 1.0)));
  // The first runs compile a finalist of each shape.
  std::vector<double> weights;
  for (const std::vector<Rivals>& group : groups) {
    weights.push_back(static_cast<double>(group.size()) + 1);
    weights[0] += static_cast<double>(group.size());
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    process::print_activity(strf("trying the finalists of {} in the application ({} of {})",
                                 count_text(groups[i].size(), "shape"), i + 1, groups.size()));
    GroupMeasurement measurement(groups[i], with_likely_winners(existing, groups, i + 1),
                                 options.threshold);
    const double share = weights[i] / std::accumulate(weights.begin() + static_cast<ptrdiff_t>(i),
                                                      weights.end(), 0.0);
    const bool has_ended = schedule.run(
        Schedule::kChoice,
        [&] { measurement.run(workload, options, time_s / static_cast<double>(groups.size())); },
        share);
    for (const Rivals& rivals : groups[i])
      if (const Finalist* winner = measurement.decide(rivals, has_ended))
        existing.insert(existing.begin(), winner->rule);
  }
  finalists.drop_rejected();
}

}  // namespace vkr
