#include "replay/search/optimize/rule_checks.h"

#include <algorithm>

#include "common/os/deadline.h"
#include "replay/instrument/findings.h"
#include "replay/process/progress.h"
#include "replay/search/optimize/target_captures.h"

namespace vkr {
namespace {

constexpr const char* kNoTimeForDispatches =
    "the time ran out before it had run on another dispatch";

void check_on_capture(const CaptureFolder& folder, const std::vector<RuleToCheck*>& rules) {
  const Capture& capture = folder.capture();
  ComparisonOptions options = rules[0]->options;
  options.judging.among_other_shapes = true;
  std::vector<RuledVariant> variants;
  for (const RuleToCheck* one : rules) {
    variants.push_back(one->variant);
    options.judging.quick = options.judging.quick && one->options.judging.quick;
    // Nothing says that such a change stays within bounds on another dispatch.
    if (one->variant.rule.rule.basis.value_or(Basis::kVouched) == Basis::kVouched)
      options.screening.guards = true;
  }
  const Comparison result = check_rules_on(folder, variants, options);
  if (result.stopped) throw Error(kCouldNot, *result.stopped);
  const auto badness = [](const VariantResult& one) {
    return std::pair(one.status(), one.check.verdict);
  };
  for (size_t i = 0; i < rules.size(); ++i) {
    RuleToCheck& one = *rules[i];
    ++one.dispatches;
    --one.left_out;
    if (one.problem == kNoTimeForDispatches) one.problem.clear();
    if (one.worst && badness(result.variants[i]) <= badness(*one.worst)) continue;
    one.worst = result.variants[i];
    one.worst_occurrence = capture.occurrence;
  }
}

}  // namespace

void check_rules(std::vector<RuleToCheck>& rules, const Workload& workload,
                 const TrialOptions& options, const Path& scratch_parent, double planned_s) {
  constexpr size_t kEnds = 2;
  const Deadline deadline(planned_s);
  // By its place in a rule's sample, so that each rule gets its most telling dispatches first.
  std::multimap<size_t, SampledDispatch> by_rank;
  std::map<SampledDispatch, std::vector<RuleToCheck*>> rules_of;
  for (RuleToCheck& one : rules)
    for (const SampledDispatch& dispatch : workload.sample(one.variant.rule)) {
      if (dispatch == one.known_dispatch) continue;
      by_rank.emplace(one.left_out++, dispatch);
      rules_of[dispatch].push_back(&one);
    }
  std::vector<SampledDispatch> all;
  size_t needed = 0;
  for (const auto& [rank, dispatch] : by_rank) {
    if (std::ranges::count(all, dispatch) == 0) all.push_back(dispatch);
    if (rank < kEnds) needed = all.size();
  }
  if (all.empty()) return;
  process::print_activity(
      strf("checking on {} of the application", count_text(all.size(), "more dispatch")));
  const bool may_differ = options.lifetime.is_ended_by_us();
  const auto check = [&](size_t i, const CaptureFolder& folder) {
    std::vector<RuleToCheck*> own = rules_of.at(all[i]);
    std::erase_if(own, [&](const RuleToCheck* one) {
      return may_differ && !one->variant.rule.rule.applies_to(shape_key(folder.capture()),
                                                              folder.capture().push_constants);
    });
    if (!own.empty()) check_on_capture(folder, own);
    return i + 1 < needed || !deadline.passed();
  };
  const auto note_problem = [&](size_t i, const std::string& why) {
    for (RuleToCheck* one : rules_of.at(all[i]))
      if (!may_differ || why != did_not_come_again(all[i].occurrence)) one->problem = why;
  };
  // Should the time run out, this is what remains for the rules that have had no dispatch.
  for (RuleToCheck& one : rules)
    if (one.left_out > 0) one.problem = kNoTimeForDispatches;
  visit_dispatches(all, capture_options(options, {}), scratch_parent, {check, note_problem});
  for (RuleToCheck& one : rules)
    if (one.problem == kNoTimeForDispatches) one.problem.clear();
}

void take_dispatches(const RuleToCheck& checked, ShapeChange& change) {
  Judgement& judgement = change.judgement;
  const std::optional<VariantResult>& worst = checked.worst;
  std::string problem = checked.problem;
  if (worst && worst->status() == VariantStatus::kNotChecked) {
    problem = worst->judgement.why_not_checked();
  } else if (worst && (worst->status() != VariantStatus::kOk ||
                       worst->check.verdict > change.check.verdict)) {
    judgement.merge(worst->judgement);
    change.check = worst->check;
    change.findings.insert(change.findings.end(), worst->findings.begin(), worst->findings.end());
  }
  if (!problem.empty())
    judgement.record({CheckName::kDispatches, Outcome::kFailed, problem});
  else if (worst && worst->status() != VariantStatus::kOk)
    judgement.record({CheckName::kDispatches, Outcome::kFound,
                      strf("in occurrence {}", checked.worst_occurrence)});
  else if (checked.left_out > 0)
    judgement.record({CheckName::kDispatches, Outcome::kPartial,
                      strf("it is right on {} of the application. {} did not come again, or the "
                           "time ran out first",
                           count_text(checked.dispatches, "more dispatch"), checked.left_out)});
  else if (worst)
    judgement.record({CheckName::kDispatches, Outcome::kPassed,
                      strf("it is right on {} of the application",
                           count_text(checked.dispatches, "more dispatch"))});
}

std::string why_not_ok(const ShapeChange& change) {
  const Judgement& judgement = change.judgement;
  const auto found_by = [&](CheckName name) {
    for (const VariantCheck& check : judgement.checks)
      if (check.name == name && check.outcome == Outcome::kFound) return check.reason;
    return std::string();
  };
  if (judgement.status == VariantStatus::kNotChecked)
    return "it could not be checked: " + judgement.why_not_checked();
  std::string reason = found_by(CheckName::kRun);
  if (judgement.status == VariantStatus::kWrong)
    reason = "its output is wrong: " + first_difference_text(change.check);
  else if (judgement.status == VariantStatus::kSuspect && !change.findings.empty())
    reason = "it is suspect: " + change.findings.back().message;
  const std::string where = found_by(CheckName::kSizes) + found_by(CheckName::kDispatches);
  return where.empty() ? reason : where + ", " + reason;
}

}  // namespace vkr
