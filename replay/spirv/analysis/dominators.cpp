#include "replay/spirv/analysis/dominators.h"

#include <utility>

namespace vkr::spirv {

// SPIR-V puts each block after those that dominate it, so the indices give the order that the
// iteration of Cooper, Harvey and Kennedy needs.
Dominators::Dominators(const Flow& flow)
    : predecessors_(flow.blocks().size()), immediate_(flow.blocks().size(), kNone) {
  const std::vector<Block>& blocks = flow.blocks();
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].is_entry) immediate_[i] = i;
    for (const uint32_t target : blocks[i].targets)
      predecessors_[flow.index_of(target)].push_back(i);
  }
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (blocks[i].is_entry) continue;
      size_t found = kNone;
      for (const size_t from : predecessors_[i])
        if (immediate_[from] != kNone) found = found == kNone ? from : nearest_common(found, from);
      // Only a damaged module has a block before its dominator.
      if (found < i && std::exchange(immediate_[i], found) != found) has_changed = true;
    }
}

size_t Dominators::nearest_common(size_t a, size_t b) const {
  while (a != b) {
    size_t& later = a > b ? a : b;
    if (immediate_[later] == later) break;
    later = immediate_[later];
  }
  return a;
}

bool Dominators::dominates(size_t dominator, size_t block) const {
  if (immediate_[block] == kNone) return false;
  while (block > dominator && immediate_[block] != block) block = immediate_[block];
  return block == dominator;
}

}  // namespace vkr::spirv
