// What the code alone shows about a small integer. A check that cannot fail is then left out.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

// A bound of this size stands for "unknown". It is low enough that no integer type wraps.
constexpr uint64_t kUnbounded = 128;

// Both take the id of a scalar or a vector. This one returns nothing unless the component is a
// constant.
std::optional<uint64_t> constant_component(const Analysis& analysis, uint32_t id,
                                           uint32_t component);
// Returns a number that the component cannot exceed, read as unsigned.
uint64_t integer_bound(const Analysis& analysis, uint32_t id, uint32_t component, int depth = 6);

}  // namespace vkr
