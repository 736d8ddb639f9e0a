// The candidates that a search has tried on one capture, with their results.
#pragma once

#include <deque>

#include "replay/search/bench.h"
#include "replay/store/tune_state.h"

namespace vkr {

// A candidate with a higher score has gained too little to be worth more work.
constexpr double kPromisingScore = 0.99;

struct TriedCandidate {
  VariantSpec spec;
  VariantResult result;  // Of its screening. Its status is that of `judged`, if there is one.
  double score = 0;      // Lower is better. The captured shader has 1.
  std::optional<VariantResult> judged;  // From a later run with all the checks.
  bool is_excluded = false;             // It may not win, whatever its results.

  bool is_only_briefly_checked() const { return result.check.passed() && result.check.runs == 1; }
};

using CandidateFilter = std::function<bool(const TriedCandidate&)>;

class CandidatePool {
 public:
  struct Rules {
    // If true, a candidate pays for each rewrite after its first and for not being bit-exact, so
    // that the plainer of two equally fast ones wins.
    bool prefers_plain = false;
    bool allow_suspect = false;  // A suspect variant may win.
    bool saves_state = false;
  };

  // The results of `state` are not measured again.
  CandidatePool(Bench& bench, Rules rules, std::optional<TuneState> state = std::nullopt);

  // Checks and briefly times those that have no result yet, and returns the candidate of each.
  // Requests that give the same variant share a candidate. This and the next three throw if the GPU
  // is lost.
  std::vector<TriedCandidate*> screen(const std::vector<VariantSpec>& specs,
                                      const ScreeningOptions& screening);
  // Screens a variant whose result is only reported. If it is new, it cannot win and is not
  // counted.
  const VariantResult& screen_for_report(const VariantSpec& spec,
                                         const ScreeningOptions& screening);
  // Times the candidates against each other, and returns them with the best first.
  std::vector<TriedCandidate*> time_again(const std::vector<TriedCandidate*>& candidates);
  // Measures the candidates afresh, with all the checks.
  Comparison judge(const std::vector<TriedCandidate*>& candidates);
  // Leaves out what cannot be built, and adds the reasons to `notes`.
  std::vector<VariantSpec> buildable(const std::vector<VariantSpec>& specs, Notes& notes);

  // The best first.
  std::vector<TriedCandidate*> ranked();
  // Likewise, of those that may still win.
  std::vector<TriedCandidate*> contenders(const CandidateFilter& filter = {});
  // The one with the best score, of those that are right. It may be null.
  TriedCandidate* best(const CandidateFilter& filter = {});
  // Its score, or 1 if that is less.
  double best_score(const CandidateFilter& filter = {});
  double score_of(const VariantSpec& spec, double time_ratio, OutputVerdict verdict) const;
  bool may_win(const VariantResult& result) const {
    return vkr::may_win(result, rules_.allow_suspect);
  }

  size_t size() const { return all_.size() - only_reported_; }
  bool has_tried(const VariantSpec& spec) const { return by_label_.contains(spec.label()); }
  size_t resumed() const { return resumed_; }  // How many results came from an earlier search.
  size_t duplicates() const { return by_label_.size() - all_.size(); }
  const Comparison& last_screening() const { return last_screening_; }
  bool is_saved() const { return is_saved_; }
  void discard_state() const;

 private:
  double score_of(const VariantSpec& spec, const VariantResult& result) const;
  TriedCandidate* add(const VariantSpec& spec, const VariantResult& result);
  void measure(const std::vector<VariantSpec>& specs, const ScreeningOptions& screening);
  void save(const std::vector<VariantResult>& results);

  Bench& bench_;
  Rules rules_;
  std::optional<TuneState> state_;
  std::deque<TriedCandidate> all_;
  std::map<std::string, TriedCandidate*> by_content_;
  std::map<std::string, TriedCandidate*> by_label_;
  Comparison last_screening_;
  size_t resumed_ = 0;
  size_t only_reported_ = 0;
  bool is_saved_ = false;
};

// Proposes candidates to a search, a batch at a time. It may learn from the results so far.
class CandidateSource {
 public:
  virtual ~CandidateSource() = default;

  // It may have more again, once another source has found something.
  virtual bool has_more(CandidatePool& pool) const = 0;
  // Has the pool screen the next batch.
  virtual void step(CandidatePool& pool) = 0;
};

}  // namespace vkr
