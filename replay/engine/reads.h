#pragma once

#include "replay/engine/replayer.h"

namespace vkr {

// What a dispatch reads.
struct Reads {
  Coverage seen;
  Coverage
      unseen;  // All that it may read in ways that cannot be followed: images, tensors, addresses.
};

// Compiles the shader again only if it can follow reads of at least `least_bytes`.
Reads find_reads(Replayer& replayer, const Program& program, uint64_t least_bytes = 1);

}  // namespace vkr
