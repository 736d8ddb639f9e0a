// Searches for fast variants of one capture, a batch at a time. The space is the user's, or else
// those of a description, or else one that is inferred.
#pragma once

#include "replay/search/descriptions.h"
#include "replay/search/space_inference.h"

namespace vkr {

struct SearchOptions {
  SpaceSpec space;                        // If it has no parameters, the search is automatic.
  std::vector<Description> descriptions;  // For an automatic search.
  ComparisonOptions comparison;
  size_t max_candidates = 200;
  bool restart = false;        // Do not resume an interrupted search.
  bool allow_suspect = false;  // A suspect variant may win.

  bool is_automatic() const {
    return space.parameters.empty() && space.base.empty() && space.constraints.empty() &&
           space.groups.empty();
  }
};

class CaptureSearch {
 public:
  struct Circumstances {
    bool saves_state = true;
    // The winner will also run with other push constants than the captured ones.
    bool pushes_vary = false;
    DroppedPipelines* dropped = nullptr;  // Shared with the searches of other captures.
  };

  CaptureSearch(const CaptureFolder& folder, VariantMaker& maker, const SearchOptions& options,
                Circumstances circumstances);
  CaptureSearch(const CaptureSearch&) = delete;
  CaptureSearch& operator=(const CaptureSearch&) = delete;

  bool is_finished() const { return !inference_ && finished_spaces_ == spaces_.size(); }
  // Screens the next batch of candidates. Throws if the GPU is lost.
  void step();
  // The constants of this shader have done well on another capture, and are tried next.
  void suggest(const Shader& shader);

  // For a variant of an automatic search. Throws if it is in none of the spaces.
  DispatchFormulas formulas_for(const VariantSpec& spec);

  const ComparisonOptions& comparison() const { return comparison_; }
  CandidatePool& pool() { return pool_; }
  const Description* description() const { return description_; }
  size_t planned() const { return planned_; }  // As far as it is known yet.
  bool was_exhaustive() const { return is_finished() && !left_some_out_; }
  const Notes& notes() const { return notes_; }

 private:
  Shader shader_with_names();
  Space& add_space(const SpaceSpec& spec);
  Space& space() { return spaces_[finished_spaces_]; }
  void start_space();
  void screen(const std::vector<measure::Point>& points);

  VariantMaker& maker_;
  const SearchOptions& options_;
  const Shader base_;
  const DeviceInfo& device_;
  const Description* description_;
  ComparisonOptions comparison_;
  CandidatePool pool_;
  Notes notes_;
  std::optional<SpaceInference> inference_;  // Until its experiments have run.
  std::deque<Space> spaces_;
  size_t finished_spaces_ = 0;
  std::optional<measure::Search> search_;  // Of the next space.
  std::vector<Shader> suggestions_;
  size_t planned_ = 0;
  size_t untaken_ = 0;  // How many more points `search_` will give, at most.
  bool left_some_out_ = false;
};

}  // namespace vkr
