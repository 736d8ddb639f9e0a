#include "replay/spirv/analysis/analysis.h"

#include "common/base/error.h"

namespace vkr {

Groups workgroup_size_of(const Shader& shader) {
  const auto& size = shader.interface.workgroup_size;
  if (!size) throw Error::could_not("the workgroup size could not be evaluated");
  return {static_cast<uint32_t>((*size)[0]), static_cast<uint32_t>((*size)[1]),
          static_cast<uint32_t>((*size)[2])};
}

std::vector<size_t> Analysis::places() const {
  std::vector<size_t> places;
  for (const spirv::Block& block : flow.blocks())
    for (size_t place = block.label; place <= block.terminator; ++place) places.push_back(place);
  return places;
}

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
