// For each conditional branch of a shader: which of its targets leads out of the function soonest,
// and which operations depend on it that several invocations must execute together.
#pragma once

#include <set>

#include "replay/spirv/analysis/analysis.h"

namespace vkr {

// Who must execute an operation together. A barrier of the workgroup and the operations on
// cooperative matrices are such operations. Each value includes those before it.
enum class Together { kNobody, kSubgroup, kWorkgroup };

// A `block` is an index into Flow::blocks(). Branches with constant conditions have one target.
class BranchRegions {
 public:
  // Throws if the shader can reach a loop that has no exit.
  explicit BranchRegions(const Analysis& analysis);

  bool is_reachable(size_t block) const { return analysis_.reachable[block]; }
  bool branches(size_t block) const { return nodes_[block].targets.size() > 1; }
  // The id of the target on the shortest way to the function's end.
  uint32_t way_out(size_t block) const;
  // A loop ends if each branch that this is true for takes its way_out().
  bool can_end_loop(size_t block) const { return nodes_[block].can_end_loop; }
  // The blocks between the branch and the point where its targets meet again.
  std::vector<size_t> region_of(size_t block) const;
  // The widest operation between the branch and the point where its targets meet again.
  Together decides(size_t block) const;
  // The blocks that only a part of a workgroup may reach together, if it splits at this branch.
  // Invocations that leave the shader without another barrier do not count as a part.
  std::set<size_t> split_by(size_t block) const;

 private:
  static constexpr size_t kNone = SIZE_MAX;
  struct Node {
    std::vector<size_t> targets;
    std::vector<size_t> callees;    // The first block of each function that it calls.
    bool is_meeting_point = false;  // A merge block or a continue target.
    bool can_end_loop = false;
    Together together = Together::kNobody;  // It includes the callees.
    size_t next = kNone;                    // The way out. A block that ends the function has none.
    size_t distance = kNone;                // The number of branches to the function's end.
  };

  void read_blocks();
  void add_callees_operations();
  void find_ways_out();
  void mark_loop_exits();
  std::set<size_t> reached_from(std::vector<size_t> pending) const;

  const Analysis& analysis_;
  std::vector<Node> nodes_;
};

}  // namespace vkr
