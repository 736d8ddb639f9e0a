#include "replay/spirv/analysis/id_graph.h"

namespace vkr::spirv {

void IdGraph::link(uint32_t from, uint32_t to) {
  if (from == 0 || to == 0) return;
  forward_[from].push_back(to);
  backward_[to].push_back(from);
}

std::span<const uint32_t> IdGraph::inputs(uint32_t id) const {
  const auto found = backward_.find(id);
  return found != backward_.end() ? std::span(found->second) : std::span<const uint32_t>();
}

IdSet IdGraph::after(Words ids, const Follows& follows) const {
  return search(std::move(ids), true, follows);
}

IdSet IdGraph::before(Words ids, const Follows& follows) const {
  return search(std::move(ids), false, follows);
}

IdSet IdGraph::search(Words pending, bool forwards, const Follows& follows) const {
  const auto& edges = forwards ? forward_ : backward_;
  IdSet seen;
  while (!pending.empty()) {
    const uint32_t id = pending.back();
    pending.pop_back();
    const auto found = edges.find(id);
    if (id == 0 || !seen.insert(id).second || found == edges.end()) continue;
    for (const uint32_t next : found->second)
      if (!follows || (forwards ? follows(id, next) : follows(next, id))) pending.push_back(next);
  }
  return seen;
}

}  // namespace vkr::spirv
