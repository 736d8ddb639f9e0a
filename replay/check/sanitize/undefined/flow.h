// Walks a shader's instructions, and builds the graph that leads from the origins of undefined
// values to their uses.
#pragma once

#include "replay/check/sanitize/undefined/shared.h"
#include "replay/check/sanitize/undefined/variables.h"

namespace vkr::undefined {

struct FlowResult {
  bool can_reach_use = false;  // If false, no code was emitted.
  std::vector<std::string> not_checked;
};

// Builds the graph and emits its code.
FlowResult follow_values(Graph& graph, const Values& values, const Variables& variables,
                         SharedShadow& shared);

}  // namespace vkr::undefined
