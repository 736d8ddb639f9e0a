// Instruments a shader so that it always ends, and reports why it might not have ended.
//
// Each invocation has a budget of trips for all of its loops together. Once that is spent, it takes
// the shortest way out of each loop.
//
// Before each branch that decides whether a barrier or a cooperative-matrix operation is reached,
// the invocations that must execute it together vote. All then take the same target. So they reach
// each such operation evenly, and each later vote too. A vote that is not unanimous is reported.
#pragma once

#include "replay/instrument/instrumenter.h"
#include "replay/spirv/analysis/branch_regions.h"

namespace vkr {

class HangChecks {
 public:
  struct Split {
    size_t block;  // The branch, as an index into Flow::blocks().
    Together among;
    spirv::SourceLine where;
  };
  struct Outcome {
    // Of any one invocation. It equals the limit if the run was cut short, for either reason.
    uint32_t most_trips = 0;
    std::optional<Split> split;
  };

  // This must be the instrumenter's first user, because the report starts with the limit on trips.
  HangChecks(Instrumenter& instrumenter, const Analysis& analysis, uint32_t trip_limit);

  // The branches in `may_split` get no vote. Neither do those that a split workgroup would reach.
  // `entry` is an added function that runs in place of the entry point, or 0.
  void instrument(const std::set<size_t>& may_split, uint32_t entry = 0);
  // Emits whether the invocation has spent its budget.
  uint32_t emit_is_cut_short();
  Outcome read(const Words& report) const;

 private:
  uint32_t get(uint32_t word) { return out_.load_private(state_, out_.constant(word)); }
  void set(uint32_t word, uint32_t value) {
    out_.store_private(state_, out_.constant(word), value);
  }
  uint32_t is_zero(uint32_t value);
  uint32_t emit_workgroup_vote(uint32_t choice);
  uint32_t vote_function(Together among);
  void steer(size_t block, Together among);
  void wrap_entry(uint32_t entry);

  Instrumenter& out_;
  const Analysis& analysis_;
  BranchRegions regions_;
  uint32_t state_;            // The id of the Private variable.
  uint32_t choice_bits_ = 1;  // Enough to number the targets of any branch.
  uint32_t ballots_word_ = 0;
  std::map<Together, uint32_t> vote_functions_;
  std::vector<Split> votes_;
};

}  // namespace vkr
