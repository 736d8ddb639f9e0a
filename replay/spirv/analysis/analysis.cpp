#include "replay/spirv/analysis/analysis.h"

namespace vkr {

std::vector<size_t> Analysis::reachable_places() const {
  std::vector<size_t> places;
  for (size_t i = 0; i < reachable.size(); ++i) {
    const spirv::Block& block = flow.blocks()[i];
    for (size_t place = block.label; reachable[i] && place <= block.terminator; ++place)
      places.push_back(place);
  }
  return places;
}

}  // namespace vkr
