#include "replay/search/optimize/earlier_changes.h"

#include "replay/search/optimize/rule_checks.h"
#include "replay/store/optimized_folder.h"

namespace vkr {

void drop_damaged_changes(const Path& folder, OptimizeResult& result) {
  const auto is_damaged = [&](const ShapeChange& change) {
    try {
      rule_of(folder, change);
      return false;
    } catch (const Error& error) {
      result.notes.add(
          strf("{} for {} is removed: {}", change.id, change.capture.name, error.what()));
      return true;
    }
  };
  std::erase_if(result.changes, is_damaged);
  std::erase_if(result.suggestions, is_damaged);
}

void check_earlier_changes(const Path& folder, const Workload& workload, const TrialOptions& trial,
                           const SearchOptions& options, Schedule& schedule,
                           OptimizeResult& result) {
  constexpr double kShareOfEarlierChanges = 0.4;
  // Each has had the checks on derived inputs. Only this workload's own data is new.
  ComparisonOptions comparison = options.comparison;
  comparison.judging.quick = true;
  std::vector<RuleToCheck> rules;
  for (const ShapeChange& change : result.changes)
    rules.push_back({{rule_of(folder, change), change.variant, change.rewrites}, comparison});
  if (rules.empty()) return;
  const double planned_s = kShareOfEarlierChanges * schedule.most_s(Schedule::kPreparing);
  schedule.run(Schedule::kPreparing,
               [&] { check_rules(rules, workload, trial, optimized_captures(folder), planned_s); });

  std::vector<ShapeChange> earlier = std::exchange(result.changes, {});
  for (size_t i = 0; i < earlier.size(); ++i) {
    ShapeChange& change = earlier[i];
    take_dispatches(rules[i], change);
    if (const std::optional<VariantResult>& worst = rules[i].worst;
        worst && worst->status() != VariantStatus::kNotChecked &&
        !may_win(*worst, options.allow_suspect)) {
      change.reason =
          "it fails on this workload, and is removed from the folder: " + why_not_ok(change);
      result.rejected.push_back(change);
      continue;
    }
    if (rules[i].worst || !rules[i].problem.empty())
      if (const std::string why = change.judgement.why_not_checked(); !why.empty())
        result.notes.add(
            strf("the earlier change {} for {} could not be checked on this workload: {}",
                 change.id, change.capture.name, why));
    result.changes.push_back(change);
  }
}

}  // namespace vkr
