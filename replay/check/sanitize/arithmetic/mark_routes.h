// Finds, from the code alone, along which values and variables the marks of OriginRules can travel.
#pragma once

#include <unordered_set>

#include "replay/check/sanitize/arithmetic/origin_rules.h"

namespace vkr {

// What a pointer points into.
struct PointerTarget {
  enum Kind { kElsewhere, kVariable, kPool };
  Kind kind = kElsewhere;
  // For kVariable, the id of the private or function variable, or of the pointer parameter.
  uint32_t root = 0;
  Words indices;
};

// A node of the graph is the id of a value, of a whole variable, or of a function for its result.
class MarkRoutes {
 public:
  // The node of both pools.
  static constexpr uint32_t kPoolNode = UINT32_MAX;

  MarkRoutes(const Analysis& analysis, const OriginRules& rules);

  // The places of the origins that can run, and whose result can reach a harmful use.
  const std::vector<size_t>& origins() const { return origins_; }
  const std::vector<HarmfulUse>& uses() const { return uses_; }
  // The nodes on the way from these origins to a harmful use.
  std::unordered_set<uint32_t> nodes_after(const std::vector<size_t>& origins) const;

  PointerTarget target_of(uint32_t pointer) const;
  bool is_pointer(uint32_t id) const;

 private:
  uint32_t node_of(uint32_t id) const;
  void link(uint32_t from, uint32_t to) { graph_.link(node_of(from), node_of(to)); }
  void link_operation(const Operation& operation, uint32_t function);

  const Analysis& analysis_;
  const OriginRules& rules_;
  spirv::IdGraph graph_;
  std::vector<HarmfulUse> uses_;
  std::unordered_set<uint32_t> before_uses_;
  std::vector<size_t> origins_;
};

}  // namespace vkr
