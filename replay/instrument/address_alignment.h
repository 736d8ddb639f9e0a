// The alignment that an access through a device address must have.
#pragma once

#include "replay/instrument/access_path.h"

namespace vkr {

// Returns the number of bytes that the address must be a multiple of. It is 1 for an access that
// does not go through a device address.
uint32_t required_alignment(const Analysis& analysis, const AccessPath& path);

// Whether the access is to the block that a tensor load hands to its decode function, and the
// block's layout keeps it aligned. A check in such a function doubles the time to compile.
bool is_aligned_by_layout(const Analysis& analysis, const AccessPath& path, uint32_t alignment);

// Emits code that computes by how many bytes the pointer is past a multiple of `alignment`.
uint32_t emit_misalignment(Instrumenter& instrumenter, uint32_t pointer, uint32_t alignment);

// Emits code that rounds the pointer, which is of that type, down to a multiple of `alignment`.
uint32_t emit_aligned(Instrumenter& instrumenter, uint32_t type, uint32_t pointer,
                      uint32_t alignment);

}  // namespace vkr
