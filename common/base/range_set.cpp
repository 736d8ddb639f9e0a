#include "common/base/range_set.h"

#include <algorithm>
#include <functional>
#include <iterator>

namespace vkr {

void RangeSet::add(Range range) {
  if (range.begin >= range.end) return;
  if (ranges_.empty() || ranges_.back().end < range.begin) return ranges_.push_back(range);
  if (Range& last = ranges_.back(); last.begin <= range.begin) {
    last.end = std::max(last.end, range.end);
    return;
  }
  auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
  auto last = first;
  for (; last != ranges_.end() && last->begin <= range.end; ++last)
    range = {std::min(range.begin, last->begin), std::max(range.end, last->end)};
  ranges_.insert(ranges_.erase(first, last), range);
}

RangeSet RangeSet::operator|(const RangeSet& other) const {
  std::vector<Range> all;
  std::ranges::merge(ranges_, other.ranges_, std::back_inserter(all), {}, &Range::begin,
                     &Range::begin);
  RangeSet result;
  for (const Range& range : all) result.add(range);
  return result;
}

// A set of millions of ranges is often intersected with one piece of a buffer after another.
RangeSet RangeSet::operator&(const RangeSet& other) const {
  const bool is_smaller = ranges_.size() <= other.ranges_.size();
  const RangeSet& fewer = is_smaller ? *this : other;
  return fewer - (fewer - (is_smaller ? other : *this));
}

RangeSet RangeSet::operator-(const RangeSet& other) const {
  RangeSet result;
  for (Range rest : ranges_) {
    auto cut = std::ranges::upper_bound(other.ranges_, rest.begin, {}, &Range::end);
    for (; cut != other.ranges_.end() && cut->begin < rest.end; ++cut) {
      result.add({rest.begin, cut->begin});
      rest.begin = cut->end;
    }
    result.add(rest);
  }
  return result;
}

RangeSet RangeSet::aligned(uint64_t unit_bytes) const {
  RangeSet result;
  for (const Range& range : ranges_)
    result.add({range.begin / unit_bytes * unit_bytes,
                (range.end + unit_bytes - 1) / unit_bytes * unit_bytes});
  return result;
}

RangeSet RangeSet::coarsened(size_t max_ranges) const {
  if (ranges_.size() <= max_ranges) return *this;
  std::vector<uint64_t> gaps;
  for (size_t i = 1; i < ranges_.size(); ++i) gaps.push_back(ranges_[i].begin - ranges_[i - 1].end);
  std::ranges::sort(gaps, std::greater());
  const uint64_t largest_closed = gaps[max_ranges - 1];
  RangeSet result;
  for (const Range& range : ranges_) {
    if (!result.empty() && range.begin - result.ranges_.back().end <= largest_closed)
      result.ranges_.back().end = range.end;
    else
      result.ranges_.push_back(range);
  }
  return result;
}

bool RangeSet::contains(uint64_t offset) const {
  const auto found = std::ranges::upper_bound(ranges_, offset, {}, &Range::end);
  return found != ranges_.end() && found->begin <= offset;
}

uint64_t RangeSet::size_bytes() const {
  uint64_t total = 0;
  for (const Range& range : ranges_) total += range.size();
  return total;
}

}  // namespace vkr
