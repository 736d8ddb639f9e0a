// The layer cannot see the host's writes to mapped memory. For `vkreplay find` it therefore fills
// new memory with a pattern, and bytes that still have the pattern were never written.
#pragma once

#include "common/base/bytes.h"
#include "common/base/range_set.h"

namespace vkr {

// Each word is from 256 to 1023. That is next to zero as a float of any width, and harmless as a
// loop count. `memory` must start where its allocation does.
void write_unwritten_pattern(std::span<uint32_t> memory);

// Returns the runs of four or more words that follow the pattern, also if a copy has moved them.
// Fewer words count only if they are all of `bytes`, and still lie at `allocation_offset`.
RangeSet find_unwritten_pattern(ByteView bytes, uint64_t allocation_offset);

}  // namespace vkr
