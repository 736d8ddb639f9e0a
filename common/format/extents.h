// Cuts and combines lists of extents, without reading their blobs. Each list is sorted, and its
// extents do not overlap.
#pragma once

#include "common/format/capture.h"

namespace vkr {

// Returns the parts of the extents that lie in `bytes`.
std::vector<Extent> part_of(const std::vector<Extent>& extents, const RangeSet& bytes);
// Returns the part that lies in `from`, moved so that `from.begin` becomes `to`.
std::vector<Extent> moved_part(const std::vector<Extent>& extents, Range from, uint64_t to);
RangeSet moved_part(const RangeSet& bytes, Range from, uint64_t to);
// Puts `top` in place of what `extents` has for the same bytes.
void overlay(std::vector<Extent>& extents, const std::vector<Extent>& top);

}  // namespace vkr
