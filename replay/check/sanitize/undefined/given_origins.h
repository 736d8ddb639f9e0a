// Values that another check has found suspect. The check for undefined values follows them in place
// of its own, to see whether they reach the output.
#pragma once

#include "replay/check/sanitize/undefined/graph.h"
#include "replay/instrument/value_scalars.h"

namespace vkr::undefined {

// Emits a boolean about one scalar of an instruction's result. The code runs before the
// instruction.
using EmitCondition = std::function<uint32_t(ScalarTests&, uint32_t position)>;

struct GivenOrigin {
  Origin origin;
  EmitCondition emit_is_suspect;
};

// The keys are places of instructions.
struct GivenOrigins {
  std::multimap<size_t, GivenOrigin> origins;
  // For a store that may have no effect, whether that is so. The position is 0.
  std::map<size_t, EmitCondition> discarded_stores;
  // The values are ordinary numbers, and no NaNs. A product with zero then drops such a value, and
  // so does a min() or a max() that picks another operand.
  bool are_numbers = false;
};

}  // namespace vkr::undefined
