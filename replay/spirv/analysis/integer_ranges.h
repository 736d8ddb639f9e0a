// The least and the greatest value that an integer of a shader can have. A test that cannot fail is
// then left out.
#pragma once

#include <algorithm>

#include "replay/spirv/analysis/analysis.h"

namespace vkr {

// Both ends are read as unsigned, and belong to the range.
struct IntegerRange {
  uint64_t least = 0;
  uint64_t greatest = UINT64_MAX;
};

// A scalar is given by the id of a value and by its position in it, as ScalarLayout counts.
class IntegerRanges {
 public:
  explicit IntegerRanges(const Analysis& analysis) : analysis_(analysis) {}

  // Follows values through variables that are stored once. A load before that store is undefined,
  // so this is not for code that looks for such faults.
  void follow_variables();
  void assume(uint32_t id, uint32_t position, IntegerRange range) {
    assumed_[{id, position}] = range;
  }

  IntegerRange of(uint32_t id, uint32_t position = 0) const { return find(id, position, 0); }
  // The result of a comparison of integers, if it is always the same.
  std::optional<bool> outcome(const spirv::Instruction& comparison, uint32_t position) const;

 private:
  using ScalarId = std::pair<uint32_t, uint32_t>;

  IntegerRange find(uint32_t id, uint32_t position, int depth) const;
  IntegerRange compute(const spirv::Instruction& value, uint32_t position, int depth) const;
  IntegerRange of_load(const spirv::Instruction& load, uint32_t position, int depth) const;
  uint64_t greatest_of_type(uint32_t id, uint32_t position) const;

  const Analysis& analysis_;
  std::unordered_map<uint32_t, uint32_t> stored_;
  std::map<ScalarId, IntegerRange> assumed_;
  mutable std::map<ScalarId, IntegerRange> known_;
};

// Takes the id of a scalar or a vector. Returns nothing unless the component is a constant.
std::optional<uint64_t> constant_component(const Analysis& analysis, uint32_t id,
                                           uint32_t component);

// A number that the component cannot exceed. It is at most UINT32_MAX, which stands for "unknown".
inline uint64_t integer_bound(const Analysis& analysis, uint32_t id, uint32_t component) {
  return std::min<uint64_t>(IntegerRanges(analysis).of(id, component).greatest, UINT32_MAX);
}

}  // namespace vkr
