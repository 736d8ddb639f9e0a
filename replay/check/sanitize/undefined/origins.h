// The arithmetic instructions whose result is undefined for some operands: shifts, bit fields,
// integer divisions, and conversions of floats to integers.
#pragma once

#include "replay/check/sanitize/undefined/graph.h"
#include "replay/instrument/value_scalars.h"

namespace vkr::undefined {

// The node for one component of the result. It is kDefined for other instructions, and for operands
// that are safe in every run.
Node arithmetic_origin(Graph& graph, ScalarTests& tests, const spirv::Instruction& instruction,
                       uint32_t component);

}  // namespace vkr::undefined
