// The arithmetic instructions whose result is undefined for some operands. Each function gives the
// node for one component of the result. It is kDefined for other instructions, and for operands
// that are safe in every run.
#pragma once

#include "replay/check/sanitize/undefined/graph.h"

namespace vkr::undefined {

// A shift by the width or more, or a bit field that reaches past the width.
Node shift_origin(Graph& graph, const Values& values, const spirv::Instruction& instruction,
                  uint32_t component);
// A division or remainder by zero, or of the most negative number by -1.
Node division_origin(Graph& graph, const Values& values, const spirv::Instruction& instruction,
                     uint32_t component);
// A float that is converted to an integer type which cannot hold it.
Node conversion_origin(Graph& graph, const Values& values, const spirv::Instruction& instruction,
                       uint32_t component);

}  // namespace vkr::undefined
