// Searches the captures of all targets, and gives the time to those where the most is to gain.
#pragma once

#include "replay/model/optimize.h"
#include "replay/search/capture_search.h"
#include "replay/search/optimize/next_step.h"
#include "replay/search/optimize/target_captures.h"

namespace vkr {

struct TargetSearch {
  // `edit` is the user's code for the shader, if the folder has any.
  TargetSearch(Target given, const TargetCapture& capture, const SearchOptions& given_options,
               const VariantCode& edit, DroppedPipelines& dropped);

  // An error in `work` becomes the `problem`, unless it is an interruption or a loss of the GPU.
  void attempt(const std::function<void()>& work);
  // Screens the next batch. The first call also replays the captured shader, to find what bounds
  // it.
  void step();
  // The candidates that make the same change to this capture. There are none if that cannot be
  // done.
  std::vector<VariantSpec> candidates_like(const ShapeChange& change);
  // Whether the candidate is right for the other sizes of the target's family too.
  bool serves_other_sizes(const VariantSpec& spec) const;
  std::string sizes_text() const;
  double best_score() { return search.pool().best_score(); }
  // Whether the next step only tries what has done well on other targets. That takes little time,
  // and does not count in `times`.
  bool borrows_next() const { return times.steps > 0 && search.has_some_to_try_first(); }
  // About how long the driver takes for one pipeline, if that is long enough to matter. Else 0.
  double slow_compilation_s() const;
  // The score that a candidate must beat to be worth its checks and its compilation.
  double score_to_beat() const;
  bool has_finalist() { return best_score() < score_to_beat(); }
  // `result` must have the changes and what was rejected.
  SearchedShape describe(const OptimizeResult& result);

  const SearchOptions& options;
  const CaptureFolder folder;
  const Target target;
  const bool has_new_capture;
  VariantMaker maker;
  // The bytes of the push constants that a change for a range of sizes may take as fixed.
  const Bytes range_mask;
  const CaptureSearch::Circumstances circumstances;
  CaptureSearch search;
  std::string name;  // For messages.
  Measured<measure::Bounds> bounds;
  std::string problem;        // Why the search has ended early.
  SizeRange own_sizes;        // The widest range that a change may get.
  bool is_unchecked = false;  // The time ran out before its finalists had been checked.
  bool is_busy = false;       // A step is running.
  StepTimes times;
};

void name_searches(std::deque<TargetSearch>& searches);
// Divides the sizes among the targets that a rule for a range could not tell apart.
void divide_sizes(std::deque<TargetSearch>& searches);

// Returns when all searches are finished, or when only the time for checking the finalists is left.
void search_targets(std::deque<TargetSearch>& searches, Schedule& schedule);

}  // namespace vkr
