// Chooses hints for the driver's compiler from a branch profile.
#pragma once

#include "replay/instrument/branch_counters.h"
#include "replay/model/comparison.h"

namespace vkr {

struct Hint {
  HintKind kind = HintKind::kWeights;
  // Every copy of the source line's branch or loop, as indices into Flow::blocks().
  std::vector<size_t> blocks;
  spirv::SourceLine where;
  // How often an invocation ran the branch, or an iteration of the loop.
  uint64_t executions = 0;
  // The share of invocations that took the true side of the branch, from 0 to 1.
  double taken = 0;
  // The measurements that led to the hint, as text for the user.
  std::string reason;
};

struct Hints {
  // The hints that are worth trying, with the most executed first.
  std::vector<Hint> proposed;
  // Branch weights that are not proposed: one side is rare, but subgroups diverge to enter it.
  std::vector<Hint> withheld;
};

Hints propose_hints(const Analysis& analysis, const BranchProfile& profile);

// The value of the rewrite `unroll` that gives this hint.
std::string hint_value(const Analysis& analysis, const Hint& hint);

}  // namespace vkr
