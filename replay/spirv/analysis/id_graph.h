// A directed graph of ids, such as from each value to those that are computed from it.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "common/base/bytes.h"

namespace vkr::spirv {

using IdSet = std::unordered_set<uint32_t>;

// The id 0 stands for nothing. It has no edges, and is in no result.
class IdGraph {
 public:
  // Says whether a search takes an edge. If it is empty, a search takes all.
  using Follows = std::function<bool(uint32_t from, uint32_t to)>;

  void link(uint32_t from, uint32_t to);
  // The ids that have an edge to `id`.
  std::span<const uint32_t> inputs(uint32_t id) const;
  // `ids`, and all that they lead to.
  IdSet after(Words ids, const Follows& follows = {}) const;
  // `ids`, and all that lead to them.
  IdSet before(Words ids, const Follows& follows = {}) const;

 private:
  IdSet search(Words pending, bool forwards, const Follows& follows) const;

  std::unordered_map<uint32_t, Words> forward_;
  std::unordered_map<uint32_t, Words> backward_;
};

}  // namespace vkr::spirv
