// The rules for the uses of undefined values, and for the instructions that access memory.
#pragma once

#include "replay/check/sanitize/undefined/memory.h"
#include "replay/instrument/value_scalars.h"

namespace vkr::undefined {

struct FlowResult {
  bool can_reach_use = false;  // If false, no code was emitted.
  std::vector<std::string> not_checked;
};

// Builds the graph and emits its code.
FlowResult follow_values(Graph& graph, Memory& memory, ScalarTests& tests);

}  // namespace vkr::undefined
