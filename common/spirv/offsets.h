// Sets of byte offsets that a pointer may have from the value that it was derived from.
#pragma once

#include "common/spirv/block_fields.h"

namespace vkr::spirv {

// `first`, plus an index into each dimension, plus any multiple of `period`.
struct Offsets {
  uint64_t first = 0;  // A negative offset wraps around.
  std::vector<BlockField::Dimension> dimensions;
  uint64_t period = 0;

  static Offsets any() { return {0, {}, 1}; }
  bool is_exact() const { return dimensions.empty() && period == 0; }
  Offsets operator+(const Offsets& other) const;
  // Adds the offsets of `other`, and possibly more. Returns false if nothing changed.
  bool include(const Offsets& other);
  bool may_overlap(const Offsets& other) const;
  // Calls `visit` with each `base` + offset that lies in `bytes`, until it returns false. Returns
  // false if it did.
  bool for_each(uint64_t base, Range bytes, const std::function<bool(uint64_t)>& visit) const;
};

// The values that an integer may have: `first` plus a multiple of `step`.
struct Progression {
  uint64_t first = 0;
  uint64_t step = 1;   // 0 for a constant.
  uint64_t limit = 0;  // If it is not 0, every value is less.

  // The offsets of the elements that this index selects. `length` is 0 for a runtime array.
  Offsets as_index(uint64_t stride, uint64_t length) const;
  Offsets as_offset(uint64_t stride = 1) const { return {first * stride, {}, step * stride}; }
};

// Evaluates integer expressions as far as their constant factors and terms go.
class Progressions {
 public:
  Progressions(const Module& module, const Types& types);
  // `component` selects from a vector.
  Progression of(uint32_t id, size_t component = 0, int depth = 0) const;

 private:
  const Module& module_;
  const Types& types_;
  std::unordered_map<uint32_t, uint32_t> stored_;
};

}  // namespace vkr::spirv
