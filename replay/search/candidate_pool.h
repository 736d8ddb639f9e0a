// The candidates that a search has tried on one capture, with their results.
#pragma once

#include <deque>

#include "replay/compare/compare_variants.h"
#include "replay/store/tune_state.h"

namespace vkr {

struct TriedCandidate {
  VariantSpec spec;
  VariantResult result;  // Of its screening. Its status is that of `judged`, if there is one.
  double score = 0;      // Lower is better. The captured shader has 1.
  std::optional<VariantResult> judged;  // From a later run with all the checks.
  bool is_excluded = false;             // It may not win, whatever its results.

  bool is_only_briefly_checked() const { return result.check.passed() && result.check.runs == 1; }
};

class CandidatePool {
 public:
  // A candidate that is not bit-exact scores its time ratio times `rounding_penalty`. `dropped`
  // may be null, and is for all screenings.
  CandidatePool(const CaptureFolder& folder, VariantMaker& maker, const ComparisonOptions& options,
                TuneState state, bool saves, double rounding_penalty, DroppedPipelines* dropped);

  // Checks and briefly times those that have no result yet, and returns the candidate of each.
  // Throws if the GPU is lost.
  std::vector<TriedCandidate*> screen(const std::vector<VariantSpec>& specs,
                                      const ScreeningOptions& screening);
  // Measures the candidates afresh, with all the checks. Throws if the GPU is lost.
  Comparison judge(const std::vector<TriedCandidate*>& candidates);

  // The best first.
  std::vector<TriedCandidate*> ranked();
  std::vector<TriedCandidate*> contenders(bool allow_suspect);
  // The one with the best score, of those that are right. It may be null.
  TriedCandidate* best() const { return best_; }
  double score_of(const VariantResult& result) const;
  double score_of(double time_ratio, OutputVerdict verdict) const;
  void exclude(TriedCandidate& candidate);

  size_t size() const { return all_.size(); }
  size_t resumed() const { return resumed_; }  // How many results came from an earlier search.
  bool is_saved() const { return is_saved_; }
  void discard_state() const { state_.discard(); }

 private:
  void measure(const std::vector<VariantSpec>& specs, const ScreeningOptions& screening);
  void save(const std::vector<VariantResult>& results);
  void consider_as_best(TriedCandidate& candidate);
  void find_best();

  const CaptureFolder& folder_;
  VariantMaker& maker_;
  const ComparisonOptions& options_;
  TuneState state_;
  bool saves_;
  double rounding_penalty_;
  DroppedPipelines* dropped_;
  std::deque<TriedCandidate> all_;
  std::map<std::string, TriedCandidate*> by_label_;
  TriedCandidate* best_ = nullptr;
  size_t resumed_ = 0;
  bool is_saved_ = false;
};

}  // namespace vkr
