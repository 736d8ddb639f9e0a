// Searches the captures of all targets, and gives the time to those where the most is to gain.
#pragma once

#include "common/os/deadline.h"
#include "replay/model/optimize.h"
#include "replay/search/capture_search.h"
#include "replay/search/optimize/target_captures.h"

namespace vkr {

struct TargetSearch {
  TargetSearch(const Target& given, const TargetCapture& capture,
               const SearchOptions& given_options, DroppedPipelines& dropped);

  // An error in `work` becomes the `problem`, unless it is an interruption or a loss of the GPU.
  void attempt(const std::function<void()>& work);
  // Replays the captured shader, to find what bounds it. No search follows if that replay is wrong.
  void examine();
  double best_score() { return search.pool().best_score(); }
  double step_s() const { return steps == 0 ? 0 : spent_s / static_cast<double>(steps); }
  // `result` must have the changes and what was rejected.
  SearchedShape describe(const OptimizeResult& result);

  const Target& target;
  const SearchOptions& options;
  const CaptureFolder folder;
  const bool has_new_capture;
  VariantMaker maker;
  CaptureSearch search;
  Measured<measure::Bounds> bounds;
  std::string problem;  // Why the search has ended early.
  double spent_s = 0;
  size_t steps = 0;
};

// Returns when all searches are finished, or when only the time for checking the finalists is left
// of `limit_s`, which counts from the start of `clock`.
void search_targets(std::deque<TargetSearch>& searches, const Deadline& clock, double limit_s);

}  // namespace vkr
