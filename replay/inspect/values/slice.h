// The values of --shape and --at.
#pragma once

#include <string>

#include "common/base/range_set.h"

namespace vkr {

// Accepts "4,64", "4x64" and "(4, 64)". One length may be -1, which stands for what is left. The
// shape may hold fewer than `count` elements, since a binding often reaches past its data.
std::vector<uint64_t> parse_shape(const std::string& text, uint64_t count);

// Returns the flat indices that a slice such as "2,0:8" names, up to `max_count` of them. A part
// is an index or BEGIN:END, and the dimensions that are left out are whole.
std::vector<uint64_t> slice_indices(const std::string& text, const std::vector<uint64_t>& shape,
                                    size_t max_count);

// Formats a flat index, such as "2,5".
std::string index_text(uint64_t index, const std::vector<uint64_t>& shape);

}  // namespace vkr
