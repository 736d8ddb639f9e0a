// Finds the bytes that a dispatch reads, by running an instrumented copy of its shader.
#pragma once

#include "replay/worker/replayer.h"

namespace vkr {

// The memory that a dispatch reads.
struct Reads {
  Coverage seen;  // The bytes that the instrumented shader was seen to read.
  // All the bytes that it may read in ways that cannot be tracked: through images, tensors or
  // device addresses.
  Coverage unseen;
};

// Compiling the instrumented shader takes time, so it is done only if some region has at least
// `min_bytes` whose reads can be tracked. Otherwise all readable bytes are reported as `unseen`.
Reads find_reads(Replayer& replayer, const Program& program, uint64_t min_bytes = 1);
// Builds the shader, and meanwhile lets the driver compile what find_reads() will need.
Program build_for_reads(Replayer& replayer, const Shader& shader);

}  // namespace vkr
