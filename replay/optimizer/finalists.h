// Picks each target's best candidates, and gives them every check before the application runs them.
#pragma once

#include "replay/optimizer/target_search.h"
#include "replay/store/optimized_folder.h"

namespace vkr {

struct Finalist {
  TargetSearch* search = nullptr;
  VariantSpec spec;
  ShapeChange change;
  ShaderRule rule;
};

struct Finalists {
  std::vector<Finalist> left;
  std::vector<ShapeChange> rejected;

  // Moves those whose change has a `reason` to `rejected`.
  void drop_rejected();
};

// Checks up to three candidates of each target on its capture, on other inputs and for faults. A
// candidate that is no better than one of the `existing` changes is left out.
Finalists pick_finalists(std::deque<TargetSearch>& searches,
                         const std::vector<ShapeChange>& existing);

// A rule also applies to dispatches with other values of the push constants that vary, and of the
// uniform buffers. This captures some of those, and rejects the finalists that fail on them.
void check_on_other_dispatches(Finalists& finalists, const TrialOptions& options,
                               const Path& scratch_parent);

// Whether the two rules are for the same dispatches.
bool is_for_same_dispatches(const ShapeChange& a, const ShapeChange& b);

}  // namespace vkr
