// Hints to the driver's compiler, chosen from a branch profile.
#pragma once

#include "replay/instrument/branch_counters.h"

namespace vkr {

struct Hint {
  enum Kind { kWeights, kFlatten, kKeepBranch, kUnroll, kKeepLoop };

  Kind kind = kWeights;
  std::vector<size_t> blocks;  // Each copy of one line's branch or loop.
  spirv::SourceLine where;
  uint64_t heat = 0;  // Invocations that came by.
  double taken = 0;   // A share.
  std::string reason;
};

struct Hints {
  std::vector<Hint> proposed;  // The hottest first.
  std::vector<Hint> withheld;
};

Hints propose_hints(const Analysis& analysis, const BranchProfile& profile);

// Of two that contradict each other, the earlier holds.
Words apply_hints(const Analysis& analysis, const std::vector<Hint>& hints);

const char* hint_name(Hint::Kind kind);
// For GL_EXT_control_flow_attributes; null for weights, which only SPIR-V can say.
const char* hint_attribute(Hint::Kind kind);

}  // namespace vkr
