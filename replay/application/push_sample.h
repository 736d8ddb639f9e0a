// Chooses which of a shape's many values of the push constants to check.
#pragma once

#include <set>
#include <vector>

#include "common/base/bytes.h"

namespace vkr {

// Returns `limit` indices into `values`, or all if there are no more. The values have one size, and
// are in the application's order. Up to half of the sample has the least and the greatest value of
// each 32-bit word, so that a flag that is rarely set is in it. The rest is evenly spread.
std::set<size_t> sample_push_constants(const std::vector<Bytes>& values, size_t limit);

}  // namespace vkr
