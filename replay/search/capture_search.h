// Searches for fast variants of one capture, a batch at a time. Its sources of candidates take
// turns.
#pragma once

#include "common/format/replace_rules.h"
#include "replay/search/sources/rewrite_source.h"
#include "replay/search/sources/space_source.h"
#include "replay/source/descriptions/descriptions.h"

namespace vkr {

struct SearchOptions {
  SpaceSpec space;                        // If it has no parameters, the search is automatic.
  std::vector<Description> descriptions;  // For an automatic search.
  ComparisonOptions comparison;
  size_t max_candidates = 200;
  bool restart = false;        // Do not resume an interrupted search.
  bool allow_suspect = false;  // A suspect variant may win.
  bool tries_rewrites = true;  // In an automatic search.

  bool is_automatic() const {
    return space.parameters.empty() && space.rewrites.empty() && space.base.empty() &&
           space.constraints.empty() && space.groups.empty();
  }
};

class CaptureSearch {
 public:
  struct Circumstances {
    bool saves_state = true;
    bool pushes_vary = false;  // The winner will also run with other push constants.
    std::vector<std::string> foldings = foldings_of_shape({});  // The values of `specialize`.
    VariantCode edit;  // The user's code, if it takes the place of the captured shader.
    DroppedPipelines* dropped = nullptr;  // Shared with the searches of other captures.
  };

  CaptureSearch(const CaptureFolder& folder, VariantMaker& maker, const SearchOptions& options,
                const Circumstances& circumstances);
  CaptureSearch(const CaptureSearch&) = delete;
  CaptureSearch& operator=(const CaptureSearch&) = delete;

  // These are the next batch, unless they have been tried.
  void try_first(const std::vector<VariantSpec>& specs);
  // The constants of this shader have done well on another capture. They are tried first, if a
  // space allows them.
  void borrow_constants(const Shader& shader);
  bool has_some_to_try_first() const { return !first_.empty(); }
  bool is_finished();
  // Whether all that is left to try could only become a suggestion.
  bool has_only_guesses_left();
  // Screens the next batch of candidates. Throws if the GPU is lost.
  void step();

  // Why a change that is made of the variant may be applied. It is for an automatic search.
  std::optional<Basis> basis_of(const VariantSpec& spec) const;
  const ComparisonOptions& comparison() const { return comparison_; }
  CandidatePool& pool() { return pool_; }
  SpaceSource& spaces() { return spaces_; }
  const Shader& base() const { return base_; }
  const Description* description() const { return description_; }
  bool was_exhaustive() { return is_finished() && !spaces_.has_left_some_out(); }
  const Notes& notes() const { return notes_; }
  const Notes& refusals() const { return refusals_; }  // Why each rewrite does not apply.

 private:
  bool is_new(const VariantSpec& spec) const;
  void add_automatic_spaces(const CaptureFolder& folder, const Shader& captured, bool pushes_vary);

  const Description* description_;
  const Shader base_;  // What the rewrites start from.
  std::vector<VariantSpec> first_;
  ComparisonOptions comparison_;
  ReplayBench bench_;
  CandidatePool pool_;
  Notes notes_;
  Notes refusals_;
  SpaceSource spaces_;
  std::optional<RewriteSource> rewrites_;
  std::deque<CandidateSource*> sources_;  // The one whose turn it is comes first.
};

}  // namespace vkr
