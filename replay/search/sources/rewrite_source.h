// Tries rewrites one at a time, then those together that have helped, and then other values in the
// best combination.
#pragma once

#include "replay/search/candidate_pool.h"

namespace vkr {

class RewriteSource : public CandidateSource {
 public:
  // Gives the rewrites of one batch. Finding them may take a run, so it is called when they are
  // due.
  using Batch = std::function<std::vector<Rewrite>()>;

  // Each rewrite is tried on `base`. If `builds_on_settings`, those that have helped are also tried
  // with the best settings that other sources find. `refusals` gains why a rewrite does not apply.
  RewriteSource(VariantSpec base, std::vector<Batch> batches, ScreeningOptions screening,
                bool builds_on_settings, Notes& refusals);

  bool has_more(CandidatePool& pool) const override;
  void step(CandidatePool& pool) override;

 private:
  std::vector<VariantSettings> leading_settings(CandidatePool& pool) const;
  VariantSettings best_settings(CandidatePool& pool) const;
  std::vector<VariantSpec> combinations(CandidatePool& pool) const;
  std::vector<VariantSpec> refinements(CandidatePool& pool) const;
  std::vector<VariantSpec> untried(std::vector<VariantSpec> specs) const;

  VariantSpec base_;
  std::deque<Batch> batches_;
  ScreeningOptions screening_;
  bool builds_on_settings_;
  Notes& refusals_;
  double score_to_beat_ = kPromisingScore;
  double refined_score_ = 1;  // Of the last candidate that was refined.
  std::vector<TriedCandidate*> singles_;
  std::set<std::string> combined_;  // By label.
};

// The value of `specialize` that folds these bytes of the push constants, and nothing else.
std::string folding_of(const Bytes& push_mask);
// The values that fold all that is known of one shape. An empty mask stands for all bytes.
std::vector<std::string> foldings_of_shape(const Bytes& push_mask);

// The batches of an automatic search. `specialize` is first and alone, since it often gains, and
// needs no search. Its values are `foldings`.
std::vector<RewriteSource::Batch> usual_rewrites(const Shader& base, const RewriteContext& context,
                                                 const std::vector<std::string>& foldings,
                                                 Notes& refusals);

}  // namespace vkr
