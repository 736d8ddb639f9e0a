#include "replay/search/candidate_pool.h"

#include <algorithm>
#include <cmath>

namespace vkr {
namespace {

constexpr double kScreeningBudgetS = 1;
constexpr double kBriefBudgetS = 0.5;
// A brief screening stops timing a candidate that takes this many times as long as the best.
constexpr double kHopeless = 1.25;

}  // namespace

CandidatePool::CandidatePool(const CaptureFolder& folder, VariantMaker& maker,
                             const ComparisonOptions& options, TuneState state, bool saves,
                             double rounding_penalty, DroppedPipelines* dropped)
    : folder_(folder),
      maker_(maker),
      options_(options),
      state_(std::move(state)),
      saves_(saves),
      rounding_penalty_(rounding_penalty),
      dropped_(dropped) {}

std::vector<TriedCandidate*> CandidatePool::screen(const std::vector<VariantSpec>& specs,
                                                   const ScreeningOptions& screening) {
  std::vector<VariantSpec> unmeasured;
  for (const VariantSpec& spec : specs)
    if (!state_.candidates.contains(spec.label()) && std::ranges::count(unmeasured, spec) == 0)
      unmeasured.push_back(spec);
  if (!unmeasured.empty()) measure(unmeasured, screening);

  std::vector<TriedCandidate*> found;
  for (const VariantSpec& spec : specs) {
    const auto stored = state_.candidates.find(spec.label());
    if (stored == state_.candidates.end()) continue;
    TriedCandidate*& candidate = by_label_[stored->first];
    if (candidate == nullptr) {
      candidate =
          &all_.emplace_back(TriedCandidate{spec, stored->second, score_of(stored->second)});
      consider_as_best(*candidate);
      if (std::ranges::count(unmeasured, spec) == 0) ++resumed_;
    }
    found.push_back(candidate);
  }
  if (const std::string loss = process::gpu_loss(options_.replay.isolation); !loss.empty())
    throw Error(kCouldNot, loss);
  return found;
}

void CandidatePool::measure(const std::vector<VariantSpec>& specs,
                            const ScreeningOptions& screening) {
  ComparisonOptions options = options_;
  options.screening = screening;
  options.screening.dropped = dropped_;
  options.screening.guards = true;
  const double budget_s = screening.is_automatic ? kBriefBudgetS : kScreeningBudgetS;
  options.timing.budget_s = std::min(options.timing.budget_s.value_or(budget_s), budget_s);
  if (screening.is_automatic)
    options.rules.give_up_above = kHopeless * std::min(best_ != nullptr ? best_->score : 1, 1.0);
  std::vector<VariantResult> results = screen_variants(folder_, maker_, specs, options).variants;
  // A candidate that a loss of the GPU cut short is left for a resumed search.
  if (!process::gpu_loss(options_.replay.isolation).empty())
    std::erase_if(results, [](const auto& one) { return one.status() < VariantStatus::kFailed; });
  save(results);
}

void CandidatePool::save(const std::vector<VariantResult>& results) {
  for (const VariantResult& one : results) state_.candidates[one.label] = one;
  is_saved_ = saves_ && state_.save(results);
}

Comparison CandidatePool::judge(const std::vector<TriedCandidate*>& candidates) {
  std::vector<VariantSpec> specs;
  for (const TriedCandidate* candidate : candidates) specs.push_back(candidate->spec);
  Comparison comparison = compare_variants(folder_, maker_, specs, options_);
  for (size_t i = 0; i < candidates.size(); ++i) {
    const VariantResult& fresh = comparison.variants[i];
    VariantResult& result = candidates[i]->result;
    candidates[i]->judged = fresh;
    if (comparison.stopped) {
      result.fail({kCouldNot, *comparison.stopped});
      result.speed = {};
      result.notes.add(fresh.notes);
      save({result});
    } else {
      if (candidates[i]->is_only_briefly_checked()) result.check = fresh.check;
      result.judgement = fresh.judgement;
      result.findings = fresh.findings;
    }
    if (!result.is_right_and_timed()) candidates[i]->score = HUGE_VAL;
  }
  find_best();
  if (comparison.stopped) throw Error(kCouldNot, *comparison.stopped);
  return comparison;
}

double CandidatePool::score_of(const VariantResult& result) const {
  return result.is_right_and_timed() ? score_of(*result.speed.ratio, result.check.verdict)
                                     : HUGE_VAL;
}

double CandidatePool::score_of(double time_ratio, OutputVerdict verdict) const {
  return time_ratio * (verdict == OutputVerdict::kBitExact ? 1 : rounding_penalty_);
}

void CandidatePool::exclude(TriedCandidate& candidate) {
  candidate.is_excluded = true;
  find_best();
}

void CandidatePool::consider_as_best(TriedCandidate& candidate) {
  if (!candidate.is_excluded && candidate.score < (best_ != nullptr ? best_->score : HUGE_VAL))
    best_ = &candidate;
}

void CandidatePool::find_best() {
  best_ = nullptr;
  for (TriedCandidate& candidate : all_) consider_as_best(candidate);
}

std::vector<TriedCandidate*> CandidatePool::ranked() {
  std::vector<TriedCandidate*> ranked;
  for (TriedCandidate& candidate : all_) ranked.push_back(&candidate);
  std::ranges::stable_sort(ranked, {}, &TriedCandidate::score);
  return ranked;
}

std::vector<TriedCandidate*> CandidatePool::contenders(bool allow_suspect) {
  std::vector<TriedCandidate*> left = ranked();
  std::erase_if(left, [&](const TriedCandidate* one) {
    return one->is_excluded || !one->result.is_right_and_timed() ||
           !may_win(one->result, allow_suspect);
  });
  return left;
}

}  // namespace vkr
