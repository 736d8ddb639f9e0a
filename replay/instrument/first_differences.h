// Finds where the code of a variant starts to differ from that of the captured shader.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

// Walks the control flow of both shaders together from their entry points, and stops at each block
// that does something else in the variant. Returns those blocks, as indices into the variant's
// Flow::blocks(). A run that enters none of them does just what the captured code would do.
//
// Ids, debug information, hints and the order of computations without side effects do not count.
// Blocks that specialization constants make unreachable are left out. If in doubt, a block differs.
std::set<size_t> find_first_differences(const Analysis& captured, const Analysis& variant);

// Instruments the shader to set word 0 of the report buffer when it enters any of these blocks.
InstrumentedShader mark_blocks(const Analysis& analysis, const Capture& capture,
                               const std::set<size_t>& blocks);

}  // namespace vkr
