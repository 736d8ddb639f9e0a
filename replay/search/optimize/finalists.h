// Picks each target's best candidates, and gives them every check before the application runs them.
#pragma once

#include "replay/search/optimize/changes.h"

namespace vkr {

struct Finalists {
  std::vector<Finalist> left;
  std::vector<ShapeChange> rejected;

  // Moves those whose change has a `reason` to `rejected`.
  void drop_rejected();
  // Removes those that have no basis, and returns the fastest of them for each target.
  std::vector<Finalist> take_best_without_basis();
};

// Checks the best candidates of each target on its capture, on other inputs and for faults. Those
// that gain most come first, should the time run out. A candidate that is no better than one of the
// `existing` changes is left out.
Finalists pick_finalists(std::deque<TargetSearch>& searches, const Workload& workload,
                         const std::vector<ShapeChange>& existing, Schedule& schedule);

// A rule also applies to dispatches with other data, and with other values of the push constants
// that vary. This captures some of those, and rejects the finalists that fail on them.
void check_on_other_dispatches(Finalists& finalists, const Workload& workload,
                               const TrialOptions& options, const Path& scratch_parent,
                               Schedule& schedule);

// Times each finalist in replay on the other searched shapes of its pipeline, as far as the time
// allows.
void time_on_whole_pipelines(Finalists& finalists, std::deque<TargetSearch>& searches);

}  // namespace vkr
