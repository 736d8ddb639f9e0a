#include "common/format/extents.h"

#include <algorithm>

namespace vkr {

std::vector<Extent> part_of(const std::vector<Extent>& extents, const RangeSet& bytes) {
  std::vector<Extent> parts;
  for (const Range& range : bytes) {
    auto at = std::ranges::upper_bound(extents, range.begin, {},
                                       [](const Extent& extent) { return extent.range.end; });
    for (; at != extents.end() && at->range.begin < range.end; ++at) {
      Extent& part = parts.emplace_back(*at);
      part.range = {std::max(range.begin, at->range.begin), std::min(range.end, at->range.end)};
      if (part.range == at->range) continue;
      part.blob_offset += part.range.begin - at->range.begin;
      part.blob_bytes = at->blob_size_bytes();
    }
  }
  return parts;
}

std::vector<Extent> moved_part(const std::vector<Extent>& extents, Range from, uint64_t to) {
  std::vector<Extent> parts = part_of(extents, RangeSet(from));
  for (Extent& part : parts)
    part.range = {part.range.begin - from.begin + to, part.range.end - from.begin + to};
  return parts;
}

RangeSet moved_part(const RangeSet& bytes, Range from, uint64_t to) {
  RangeSet parts;
  for (const Range& part : bytes& RangeSet(from))
    parts.add({part.begin - from.begin + to, part.end - from.begin + to});
  return parts;
}

void overlay(std::vector<Extent>& extents, const std::vector<Extent>& top) {
  if (top.empty()) return;
  extents = part_of(extents, RangeSet({0, UINT64_MAX}) - bytes_in(top));
  const auto added = extents.insert(extents.end(), top.begin(), top.end());
  std::ranges::inplace_merge(extents, added, {},
                             [](const Extent& extent) { return extent.range.begin; });
}

}  // namespace vkr
