#include "replay/search/optimize/finalists.h"

#include <algorithm>

#include "replay/process/progress.h"
#include "replay/search/optimize/rule_checks.h"

namespace vkr {
namespace {

constexpr size_t kFinalistsOfTarget = 3;
// A candidate that is further behind the best is unlikely to overtake it in the application.
constexpr double kFinalistLag = 1.04;
// If none passes the checks, the next best are checked, up to so many times.
constexpr size_t kJudgingPasses = 3;
// The checks compile a candidate several times. Where a batch takes this long, only one is checked.
constexpr double kSlowStepS = 10;

void reject_unless_ok(Finalist& finalist) {
  if (!may_win(finalist.change.judgement, finalist.search->options.allow_suspect))
    finalist.change.reason = why_not_ok(finalist.change);
}

// The best contenders that have not been judged.
std::vector<TriedCandidate*> next_to_judge(TargetSearch& search, const Workload& workload,
                                           const std::set<TriedCandidate*>& done,
                                           const std::vector<ShapeChange>& existing) {
  const size_t count = search.step_s() > kSlowStepS ? 1 : kFinalistsOfTarget;
  std::vector<TriedCandidate*> next;
  for (TriedCandidate* candidate : search.search.pool().contenders(search.options.allow_suspect)) {
    if (done.contains(candidate)) continue;
    if (next.size() == count || candidate->score >= kPromisingScore ||
        (!next.empty() && candidate->score > kFinalistLag * next[0]->score))
      break;
    const std::string id = make_finalist(search, candidate->spec, workload).change.id;
    if (std::ranges::count(existing, id, &ShapeChange::id) > 0) break;
    next.push_back(candidate);
  }
  return next;
}

void add_finalists(TargetSearch& search, const Workload& workload,
                   const std::vector<ShapeChange>& existing, Finalists& finalists) {
  std::set<TriedCandidate*> done;
  const auto add = [&](TriedCandidate& candidate) {
    const VariantResult& result = *candidate.judged;
    Finalist& finalist =
        finalists.left.emplace_back(make_finalist(search, candidate.spec, workload));
    ShapeChange& change = finalist.change;
    change.judgement = result.judgement;
    change.check = result.check;
    change.findings = result.findings;
    reject_unless_ok(finalist);
    change.replay = result.speed;
    // The application will not give its verdict on a suggestion, so replay's must be clear.
    if (change.reason.empty() && (result.speed.ratio.value_or(1) >= kPromisingScore ||
                                  (!change.rule.basis && !result.speed.is_faster())))
      change.reason = "it was no faster in replay when it was measured afresh";
    if (change.reason.empty() && result.in_sequence &&
        result.in_sequence->speed.verdict == measure::SpeedVerdict::kSlower)
      change.reason = "it was slower among the dispatches that overlap it";
    done.insert(&candidate);
    return change.reason.empty();
  };
  // These were ruled out while the space was inferred.
  for (TriedCandidate* candidate : search.search.pool().ranked())
    if (candidate->judged && !may_win(*candidate->judged, search.options.allow_suspect))
      add(*candidate);
  for (size_t pass = 0; pass < kJudgingPasses; ++pass) {
    const std::vector<TriedCandidate*> next = next_to_judge(search, workload, done, existing);
    if (next.empty()) return;
    const Capture& capture = search.folder.capture();
    process::print_message(strf("checking {} for {}, {} groups",
                                count_text(next.size(), "finalist"), display_name(capture),
                                groups_text(capture.groups)));
    search.search.pool().judge(next);
    bool is_settled = false;
    for (TriedCandidate* candidate : next)
      is_settled = add(*candidate) || may_win(*candidate->judged, search.options.allow_suspect) ||
                   is_settled;
    if (is_settled) return;
  }
}

bool has_other_parameters(const TargetSearch& search) {
  return search.target.dispatches.ignores_some_pushes() ||
         std::ranges::any_of(search.maker.captured().interface.resources, [](const auto& resource) {
           return resource.access.used && resource.kind == spirv::Resource::kUniformBuffer;
         });
}

}  // namespace

void Finalists::drop_rejected() {
  for (const Finalist& one : left)
    if (!one.change.reason.empty()) rejected.push_back(one.change);
  std::erase_if(left, [](const Finalist& one) { return !one.change.reason.empty(); });
}

std::vector<Finalist> Finalists::take_best_without_basis() {
  const auto score = [](const Finalist& one) {
    return one.search->search.pool().score_of(*one.change.replay.ratio, one.change.check.verdict);
  };
  std::vector<Finalist> best;
  for (const Finalist& one : left) {
    if (one.change.rule.basis) continue;
    if (best.empty() || best.back().search != one.search) best.push_back(one);
    if (score(one) < score(best.back())) best.back() = one;
  }
  std::erase_if(left, [](const Finalist& one) { return !one.change.rule.basis; });
  return best;
}

Finalists pick_finalists(std::deque<TargetSearch>& searches, const Workload& workload,
                         const std::vector<ShapeChange>& existing) {
  Finalists finalists;
  for (TargetSearch& search : searches)
    search.attempt([&] { add_finalists(search, workload, existing, finalists); });
  finalists.drop_rejected();
  return finalists;
}

void check_on_other_dispatches(Finalists& finalists, const Workload& workload,
                               const TrialOptions& options, const Path& scratch_parent) {
  std::map<const TargetSearch*, ComparisonOptions> comparisons;
  std::vector<RuleToCheck> rules;
  for (const Finalist& one : finalists.left) {
    const TargetSearch& search = *one.search;
    ComparisonOptions& comparison = comparisons[&search] = search.search.comparison();
    // Inputs that are derived from a dispatch with the same parameters would show nothing new.
    if (!has_other_parameters(search)) comparison.judging.quick = true;
    rules.push_back({one.rule, &comparison});
    if (search.has_new_capture) rules.back().known_occurrence = search.folder.capture().occurrence;
  }
  check_rules(rules, workload, options, scratch_parent);
  for (size_t i = 0; i < rules.size(); ++i) {
    take_dispatches(rules[i], finalists.left[i].change);
    reject_unless_ok(finalists.left[i]);
  }
  finalists.drop_rejected();
}

}  // namespace vkr
