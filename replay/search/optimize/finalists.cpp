#include "replay/search/optimize/finalists.h"

#include <algorithm>

#include "replay/process/progress.h"
#include "replay/search/final_round.h"
#include "replay/search/optimize/rule_checks.h"
#include "replay/search/optimize/smaller_sizes.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr {
namespace {

// Replay and the application can rank a matmul's constants differently, so a costly shape that has
// a description gets several finalists.
constexpr size_t kMostFinalistsOfTarget = 3;
constexpr double kShareOfCostlyTarget = 0.04;
// If none passes the checks, the next best are checked, up to so many times.
constexpr size_t kJudgingPasses = 3;
// The checks compile a candidate several times. Where a batch takes this long, only one is checked.
constexpr double kSlowStepS = 10;

void reject_unless_ok(Finalist& finalist) {
  if (!may_win(finalist.change.judgement, finalist.search->options.allow_suspect))
    finalist.change.reason = why_not_ok(finalist.change);
}

Finalist judged_finalist(TargetSearch& search, const TriedCandidate& candidate,
                         const Workload& workload) {
  const VariantResult& result = *candidate.judged;
  std::optional<SizeRange> range;
  if (search.serves_other_sizes(candidate.spec)) range = search.own_sizes;
  // Larger dispatches cannot be made from a capture, and constants must be checked.
  if (range && !candidate.spec.settings.empty())
    range->greatest = std::max(*search.target.band.seen.greatest,
                               SizeRange::size_of(search.folder.capture().groups));
  Finalist finalist = make_finalist(search, candidate.spec, workload, range);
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
  if (change.reason.empty() && range) {
    check_smaller_sizes(finalist, workload);
    reject_unless_ok(finalist);
  }
  return finalist;
}

class FinalistPicker {
 public:
  FinalistPicker(TargetSearch& search, const std::vector<ShapeChange>& existing, bool is_hurried)
      : search_(search),
        pool_(search.search.pool()),
        existing_(existing),
        is_hurried_(is_hurried) {}

  std::vector<TriedCandidate*> pick() {
    // These were ruled out while the space was inferred.
    for (TriedCandidate* candidate : pool_.ranked())
      if (candidate->judged && !pool_.may_win(*candidate->judged)) picked_.push_back(candidate);
    const CandidateFilter has_basis = [&](const TriedCandidate& one) {
      return search_.search.basis_of(one.spec).has_value();
    };
    const bool is_costly = !is_hurried_ && search_.target.share >= kShareOfCostlyTarget &&
                           search_.times.step_s() <= kSlowStepS;
    judge(has_basis, search_.score_to_beat(),
          is_costly && search_.search.description() != nullptr ? kMostFinalistsOfTarget : 1);
    // A change that folds values is for one shape. Other sizes get the best that serves them.
    if (const TriedCandidate* best = pool_.best(has_basis); best != nullptr && !is_for_range(*best))
      judge([&](const TriedCandidate& one) { return is_for_range(one); }, search_.score_to_beat(),
            1);
    judge(std::not_fn(has_basis), kPromisingScore * pool_.best_score(has_basis),
          is_costly ? kMostFinalistsOfTarget : 1);
    return picked_;
  }

 private:
  bool is_for_range(const TriedCandidate& one) { return search_.serves_other_sizes(one.spec); }

  bool is_in_folder(const VariantSpec& spec) const {
    const Capture& capture = search_.folder.capture();
    return std::ranges::any_of(existing_, [&](const ShapeChange& old) {
      return old.variant == spec.label() && old.capture.shader == capture.shader &&
             old.rule.applies_to(shape_key(capture), capture.push_constants) &&
             (!old.range ||
              old.range->greatest.value_or(UINT64_MAX) >= search_.target.band.seen.greatest);
    });
  }

  void judge(const CandidateFilter& filter, double worst_score, size_t count) {
    // A candidate that is no better than a change which the folder has is left out.
    std::vector<TriedCandidate*> best = pool_.contenders(filter);
    best.resize(std::min(best.size(), existing_.empty() ? 0 : kJudgingPasses * count));
    for (const TriedCandidate* one : best)
      if (one->score < worst_score && is_in_folder(one->spec)) worst_score = one->score;
    const auto is_new = [&](const TriedCandidate& one) {
      return std::ranges::count(picked_, &one) == 0;
    };
    if (const TriedCandidate* first = pool_.best(filter);
        first == nullptr || first->score >= worst_score ||
        (!is_new(*first) && pool_.may_win(first->result)))
      return;
    process::print_activity("checking the finalists for " + search_.name);
    const FinalRound round = run_final_round(
        pool_, {count, count, kJudgingPasses * count, worst_score,
                [&](const TriedCandidate& one) { return filter(one) && is_new(one); }});
    picked_.insert(picked_.end(), round.judged.begin(), round.judged.end());
  }

  TargetSearch& search_;
  CandidatePool& pool_;
  const std::vector<ShapeChange>& existing_;
  bool is_hurried_;
  std::vector<TriedCandidate*> picked_;
};

bool has_other_parameters(const TargetSearch& search) {
  return search.target.dispatches.ignores_some_pushes() ||
         std::ranges::any_of(search.maker.captured().interface.resources, [](const auto& resource) {
           return resource.access.used && resource.kind == spirv::Resource::kUniformBuffer;
         });
}

Measured<double> time_ratio_on(TargetSearch& search, const ShapeChange& change) {
  if (!search.problem.empty()) return NotMeasured{search.problem};
  CandidatePool& pool = search.search.pool();
  Notes reasons;
  const std::vector<VariantSpec> specs = pool.buildable(search.candidates_like(change), reasons);
  if (specs.empty())
    return NotMeasured{reasons.all().empty()
                           ? "the description does not allow these constants there"
                           : reasons.all()[0]};
  const VariantResult& result = pool.screen_for_report(specs[0], {true, true});
  if (result.is_right_and_timed()) return *result.speed.ratio;
  return NotMeasured{result.error ? result.error->message : "its output is wrong there"};
}

}  // namespace

void Finalists::drop_rejected() {
  for (const Finalist& one : left)
    if (!one.change.reason.empty()) rejected.push_back(one.change);
  std::erase_if(left, [](const Finalist& one) { return !one.change.reason.empty(); });
}

std::vector<Finalist> Finalists::take_best_without_basis() {
  const auto score = [](const Finalist& one) {
    return one.search->search.pool().score_of(one.spec, *one.change.replay.ratio,
                                              one.change.check.verdict);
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
                         const std::vector<ShapeChange>& existing, Schedule& schedule) {
  std::vector<TargetSearch*> order;
  for (TargetSearch& search : searches) order.push_back(&search);
  std::ranges::stable_sort(order, std::greater(), [](TargetSearch* one) {
    return one->target.share * (1 - one->best_score());
  });
  std::vector<std::vector<Finalist>> picked(order.size());
  process::run_overlapping(
      order.size(), [&](size_t i) -> const Capture& { return order[i]->folder.capture(); },
      [&](size_t i) {
        TargetSearch& search = *order[i];
        const auto pick = [&] {
          const bool is_hurried =
              schedule.planned_s(Schedule::kFinalists) < 3 * search.times.step_s();
          for (const TriedCandidate* one : FinalistPicker(search, existing, is_hurried).pick())
            picked[i].push_back(judged_finalist(search, *one, workload));
        };
        search.is_unchecked = !schedule.run(Schedule::kFinalists, [&] { search.attempt(pick); });
      });
  Finalists finalists;
  for (std::vector<Finalist>& own : picked)
    std::ranges::move(own, std::back_inserter(finalists.left));
  finalists.drop_rejected();
  return finalists;
}

void check_on_other_dispatches(Finalists& finalists, const Workload& workload,
                               const TrialOptions& options, const Path& scratch_parent,
                               Schedule& schedule) {
  std::vector<RuleToCheck> rules;
  for (const Finalist& one : finalists.left) {
    const TargetSearch& search = *one.search;
    ComparisonOptions comparison = search.search.comparison();
    // Inputs that are derived from a dispatch with the same parameters would show nothing new.
    if (!has_other_parameters(search) || one.rule.rule.basis == Basis::kEquivalent)
      comparison.judging.quick = true;
    rules.push_back({{one.rule, one.change.variant, one.change.rewrites}, comparison});
    if (search.has_new_capture)
      rules.back().known_dispatch = {shape_key(search.folder.capture()),
                                     search.folder.capture().occurrence};
  }
  if (rules.empty()) return;
  schedule.run(Schedule::kOtherDispatches, [&] {
    check_rules(rules, workload, options, scratch_parent,
                schedule.planned_s(Schedule::kOtherDispatches));
  });
  for (size_t i = 0; i < rules.size(); ++i) {
    take_dispatches(rules[i], finalists.left[i].change);
    reject_unless_ok(finalists.left[i]);
  }
  finalists.drop_rejected();
}

void time_on_whole_pipelines(Finalists& finalists, std::deque<TargetSearch>& searches) {
  std::vector<std::tuple<Finalist*, size_t, TargetSearch*>> untimed;
  for (Finalist& one : finalists.left)
    for (TargetSearch& other : searches) {
      if (other.target.dispatches.shape.pipeline != one.search->target.dispatches.shape.pipeline)
        continue;
      std::vector<ShapeEffect>& effects = one.change.on_pipeline;
      ShapeEffect& effect =
          effects.emplace_back(ShapeEffect{other.folder.capture().groups, other.sizes_text(),
                                           other.target.share, NotMeasured{"the time ran out"}});
      if (&other == one.search)
        effect.time_ratio = one.change.replay.ratio.value_or(1);
      else
        untimed.emplace_back(&one, effects.size() - 1, &other);
    }
  if (!untimed.empty())
    process::print_activity("timing the changes on other shapes of their pipelines");
  for (const auto& [finalist, index, other] : untimed)
    finalist->change.on_pipeline[index].time_ratio = time_ratio_on(*other, finalist->change);
}

}  // namespace vkr
