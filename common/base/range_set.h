// Ranges of byte offsets, and sets of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vkr {

// The bytes from `begin` up to, but not including, `end`.
struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

// A set of byte offsets, held as sorted ranges that neither overlap nor touch.
class RangeSet {
 public:
  RangeSet() = default;
  explicit RangeSet(Range range) { add(range); }

  // Takes constant time if the ranges are added in ascending order.
  void add(Range range);

  RangeSet operator|(const RangeSet& other) const;
  RangeSet operator&(const RangeSet& other) const;
  RangeSet operator-(const RangeSet& other) const;
  bool operator==(const RangeSet&) const = default;

  // Returns the set with each range extended to multiples of `unit_bytes`.
  RangeSet aligned(uint64_t unit_bytes) const;
  // Returns a superset of at most `max_ranges` ranges, made by closing the smallest gaps.
  RangeSet coarsened(size_t max_ranges) const;

  bool contains(uint64_t offset) const;
  bool empty() const { return ranges_.empty(); }
  uint64_t size_bytes() const;
  const std::vector<Range>& ranges() const { return ranges_; }
  auto begin() const { return ranges_.begin(); }
  auto end() const { return ranges_.end(); }

 private:
  std::vector<Range> ranges_;
};

}  // namespace vkr
