// Tries rewrites one at a time, and then those together that have helped.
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
  VariantSettings best_settings(CandidatePool& pool) const;
  std::vector<VariantSpec> combinations(CandidatePool& pool) const;

  VariantSpec base_;
  std::deque<Batch> batches_;
  ScreeningOptions screening_;
  bool builds_on_settings_;
  Notes& refusals_;
  double score_to_beat_ = kPromisingScore;
  std::vector<TriedCandidate*> singles_;
  std::set<std::string> combined_;  // By label.
};

// The batches of an automatic search. `specialize` is first and alone, since it often gains, and
// needs no search. It folds the bytes of the push constants that `push_mask` has, or all if that is
// empty.
std::vector<RewriteSource::Batch> usual_rewrites(const Shader& captured,
                                                 const RewriteContext& context,
                                                 const Bytes& push_mask, Notes& refusals);

}  // namespace vkr
