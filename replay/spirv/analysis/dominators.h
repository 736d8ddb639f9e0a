// Which blocks of a function lie on every way to another block.
#pragma once

#include "replay/spirv/analysis/flow.h"

namespace vkr::spirv {

// A `block` is an index into Flow::blocks().
class Dominators {
 public:
  explicit Dominators(const Flow& flow);

  // Whether every way from the function's start to `block` passes `dominator`. A block dominates
  // itself. It is false if no way leads to `block`.
  bool dominates(size_t dominator, size_t block) const;
  const std::vector<size_t>& predecessors(size_t block) const { return predecessors_[block]; }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  size_t nearest_common(size_t a, size_t b) const;

  std::vector<std::vector<size_t>> predecessors_;
  std::vector<size_t> immediate_;  // A function's first block has itself.
};

}  // namespace vkr::spirv
