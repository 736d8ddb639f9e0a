// Emits code that hashes a stored value, so that the race check can tell whether two stores agree.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr::races {

// Returns the id of the hash, which is 0 if all bits are zero. Returns nothing for a type that it
// cannot hash. For a cooperative matrix, it hashes the elements that this invocation holds.
std::optional<uint32_t> emit_value_hash(Instrumenter& out, const Analysis& analysis, uint32_t value,
                                        uint32_t type);

// Emits code that appends `word` to a hash.
uint32_t emit_mix(Instrumenter& out, uint32_t hash, uint32_t word);

}  // namespace vkr::races
