// Tries the points of some spaces, one space after another. The spaces are the user's, or those of
// a description, or one that is inferred.
#pragma once

#include "replay/search/sources/space_inference.h"

namespace vkr {

class SpaceSource : public CandidateSource {
 public:
  // `base` gives the names of constants. In an automatic search it is the captured shader.
  SpaceSource(VariantMaker& maker, Shader base, uint32_t device_subgroup_size,
              size_t max_candidates, bool is_automatic);

  Space& add_space(const SpaceSpec& spec);
  // The first step then runs its experiments, and adds the space that they find.
  void infer_space(SpaceInference inference);

  bool has_more(CandidatePool& pool) const override;
  void step(CandidatePool& pool) override;

  // The settings with which this capture has the constants of `shader`, if a space allows them.
  std::optional<VariantSettings> settings_like(const Shader& shader);
  // Counts a candidate from elsewhere toward `max_candidates`. Returns false if none is left.
  bool spend_candidate();
  // For a variant of an automatic search. Throws if it is in none of the spaces.
  DispatchFormulas formulas_for(const VariantSettings& settings);
  // How many more candidates it will try, as far as that is known yet.
  size_t untaken() const { return untaken_; }
  bool has_left_some_out() const { return left_some_out_; }

 private:
  Space& space() { return spaces_[finished_spaces_]; }
  // The point that is nearest to the best settings so far, and their score.
  std::pair<measure::Point, double> best_point(CandidatePool& pool);
  void start_space(CandidatePool& pool);
  void screen(CandidatePool& pool, const std::vector<measure::Point>& points);

  VariantMaker& maker_;
  const Shader base_;
  uint32_t device_subgroup_size_;
  size_t candidates_left_;
  bool is_automatic_;

  std::optional<SpaceInference> inference_;  // Until its experiments have run.
  std::deque<Space> spaces_;
  size_t finished_spaces_ = 0;
  std::optional<measure::Search> search_;  // Of the next space.
  size_t untaken_ = 0;
  bool left_some_out_ = false;
};

}  // namespace vkr
