#include "replay/search/candidate_pool.h"

#include <algorithm>
#include <cmath>

namespace vkr {
namespace {

// A brief screening stops timing a candidate that takes this many times as long as the best.
constexpr double kHopeless = 1.25;
constexpr double kRoundingPenalty = 1.02;
constexpr double kPenaltyOfRewrite = 1.01;

std::vector<VariantSpec> specs_of(const std::vector<TriedCandidate*>& candidates) {
  std::vector<VariantSpec> specs;
  for (const TriedCandidate* candidate : candidates) specs.push_back(candidate->spec);
  return specs;
}

void throw_if_stopped(const Comparison& comparison) {
  if (comparison.stopped) throw Error(kCouldNot, *comparison.stopped);
}

}  // namespace

CandidatePool::CandidatePool(Bench& bench, Rules rules, std::optional<TuneState> state)
    : bench_(bench), rules_(rules), state_(std::move(state)) {}

TriedCandidate* CandidatePool::add(const VariantSpec& spec, const VariantResult& result) {
  return by_label_[spec.label()] =
             &all_.emplace_back(TriedCandidate{spec, result, score_of(spec, result)});
}

std::vector<TriedCandidate*> CandidatePool::screen(const std::vector<VariantSpec>& specs,
                                                   const ScreeningOptions& screening) {
  std::vector<VariantSpec> unknown;
  for (const VariantSpec& spec : specs) {
    const std::string label = spec.label();
    if (by_label_.contains(label)) continue;
    if (state_ && state_->candidates.contains(label)) {
      add(spec, state_->candidates.at(label));
      ++resumed_;
    } else {
      unknown.push_back(spec);
    }
  }
  measure(unknown, screening);
  std::vector<TriedCandidate*> found;
  for (const VariantSpec& spec : specs) found.push_back(by_label_.at(spec.label()));
  return found;
}

const VariantResult& CandidatePool::screen_for_report(const VariantSpec& spec,
                                                      const ScreeningOptions& screening) {
  const size_t known = all_.size();
  const size_t resumed = resumed_;
  TriedCandidate& found = *screen({spec}, screening)[0];
  if (all_.size() > known) {
    found.is_excluded = true;
    ++only_reported_;
    resumed_ = resumed;
  }
  return found.result;
}

void CandidatePool::measure(const std::vector<VariantSpec>& specs,
                            const ScreeningOptions& screening) {
  const std::vector<Measured<std::string>> ids = bench_.identify(specs);
  const auto content = [&](size_t i) { return ids[i] ? *ids[i] : specs[i].label(); };
  // An earlier batch that ended early has left entries with no candidate.
  std::erase_if(by_content_, [](const auto& entry) { return entry.second == nullptr; });
  std::vector<size_t> distinct;
  std::vector<VariantSpec> batch;
  for (size_t i = 0; i < specs.size(); ++i)
    if (by_content_.emplace(content(i), nullptr).second) {
      distinct.push_back(i);
      batch.push_back(specs[i]);
    }
  if (!batch.empty()) {
    last_screening_ = bench_.screen(
        batch, screening,
        screening.is_automatic ? std::optional(kHopeless * best_score()) : std::nullopt);
    std::vector<VariantResult> results;
    for (size_t i = 0; i < batch.size(); ++i) {
      // A candidate that a loss of the GPU cut short is left for a resumed search.
      const VariantResult& result = last_screening_.variants[i];
      if (last_screening_.stopped && result.status() < VariantStatus::kFailed) continue;
      by_content_[content(distinct[i])] = add(batch[i], result);
      results.push_back(result);
    }
    save(results);
    throw_if_stopped(last_screening_);
  }
  for (size_t i = 0; i < specs.size(); ++i)
    by_label_.emplace(specs[i].label(), by_content_.at(content(i)));
}

std::vector<VariantSpec> CandidatePool::buildable(const std::vector<VariantSpec>& specs,
                                                  Notes& notes) {
  const std::vector<Measured<std::string>> ids = bench_.identify(specs);
  std::vector<VariantSpec> left;
  for (size_t i = 0; i < specs.size(); ++i)
    if (ids[i])
      left.push_back(specs[i]);
    else
      notes.add(ids[i].why_not);
  return left;
}

void CandidatePool::save(const std::vector<VariantResult>& results) {
  if (!state_) return;
  for (const VariantResult& one : results) state_->candidates[one.label] = one;
  is_saved_ = rules_.saves_state && state_->save(results);
}

void CandidatePool::discard_state() const {
  if (state_) state_->discard();
}

std::vector<TriedCandidate*> CandidatePool::time_again(
    const std::vector<TriedCandidate*>& candidates) {
  const Comparison comparison = bench_.time(specs_of(candidates));
  throw_if_stopped(comparison);
  std::map<const TriedCandidate*, double> scores;
  for (size_t i = 0; i < candidates.size(); ++i)
    scores[candidates[i]] = score_of(candidates[i]->spec, comparison.variants[i]);
  std::vector<TriedCandidate*> sorted = candidates;
  std::ranges::stable_sort(sorted, {}, [&](const TriedCandidate* one) { return scores.at(one); });
  return sorted;
}

Comparison CandidatePool::judge(const std::vector<TriedCandidate*>& candidates) {
  Comparison comparison = bench_.judge(specs_of(candidates));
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
    if (!result.is_right_and_timed() || result.status() >= VariantStatus::kFailed)
      candidates[i]->score = HUGE_VAL;
  }
  throw_if_stopped(comparison);
  return comparison;
}

double CandidatePool::score_of(const VariantSpec& spec, const VariantResult& result) const {
  return result.is_right_and_timed() ? score_of(spec, *result.speed.ratio, result.check.verdict)
                                     : HUGE_VAL;
}

double CandidatePool::score_of(const VariantSpec& spec, double time_ratio,
                               OutputVerdict verdict) const {
  if (!rules_.prefers_plain) return time_ratio;
  const size_t parts = spec.rewrites.size() + (spec.settings.empty() ? 0 : 1);
  return time_ratio * (verdict == OutputVerdict::kBitExact ? 1 : kRoundingPenalty) *
         std::pow(kPenaltyOfRewrite, std::max<size_t>(parts, 1) - 1);
}

TriedCandidate* CandidatePool::best(const CandidateFilter& filter) {
  TriedCandidate* best = nullptr;
  for (TriedCandidate& one : all_)
    if (!one.is_excluded && one.score < (best != nullptr ? best->score : HUGE_VAL) &&
        (!filter || filter(one)))
      best = &one;
  return best;
}

double CandidatePool::best_score(const CandidateFilter& filter) {
  const TriedCandidate* found = best(filter);
  return found != nullptr ? std::min(found->score, 1.0) : 1;
}

std::vector<TriedCandidate*> CandidatePool::ranked() {
  std::vector<TriedCandidate*> ranked;
  for (TriedCandidate& candidate : all_) ranked.push_back(&candidate);
  std::ranges::stable_sort(ranked, {}, &TriedCandidate::score);
  return ranked;
}

std::vector<TriedCandidate*> CandidatePool::contenders(const CandidateFilter& filter) {
  std::vector<TriedCandidate*> left = ranked();
  std::erase_if(left, [&](const TriedCandidate* one) {
    return one->is_excluded || !one->result.is_right_and_timed() || !may_win(one->result) ||
           (filter && !filter(*one));
  });
  return left;
}

}  // namespace vkr
