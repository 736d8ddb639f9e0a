// Finds which memory a shader's device addresses point to, so that it can be varied like a buffer
// that is bound with the same declaration.
#pragma once

#include "replay/spirv/analysis/value_uses.h"
#include "replay/worker/replayer.h"

namespace vkr {

// The bytes from one address to the end of its buffer.
struct AddressedPart {
  View view;
  std::vector<BlockUses> blocks;  // What the shader may take these bytes for.
};

// `blocks` are all those of the captured shader. The replayer's memory must hold the captured
// inputs.
std::vector<AddressedPart> find_addressed_parts(Replayer& replayer,
                                                const std::vector<BlockUses>& blocks);

// The first `size_bytes` bytes of the view as they are on the device, or fewer if it is shorter.
Bytes read_start_of(Replayer& replayer, const View& view, uint64_t size_bytes);

}  // namespace vkr
