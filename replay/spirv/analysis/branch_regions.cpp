#include "replay/spirv/analysis/branch_regions.h"

#include <algorithm>
#include <deque>

#include "common/base/error.h"
#include "replay/spirv/analysis/barriers.h"

namespace vkr {
namespace {

Together widest_matrix_scope(const Analysis& analysis) {
  for (const spirv::Instruction& type : analysis.module.instructions())
    if (type.op() == spirv::kTypeCooperativeMatrix &&
        analysis.types.value(type[3]) == spv::ScopeWorkgroup)
      return Together::kWorkgroup;
  return Together::kSubgroup;
}

}  // namespace

BranchRegions::BranchRegions(const Analysis& analysis)
    : analysis_(analysis), nodes_(analysis.flow.blocks().size()) {
  read_blocks();
  add_callees_operations();
  find_ways_out();
  mark_loop_exits();
}

void BranchRegions::read_blocks() {
  const spirv::Flow& flow = analysis_.flow;
  const Together of_matrices = widest_matrix_scope(analysis_);
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (!analysis_.reachable[i]) continue;
    const spirv::Block& block = flow.blocks()[i];
    Node& node = nodes_[i];
    for (const uint32_t id : flow.possible_targets(block, analysis_.types))
      if (std::ranges::count(node.targets, flow.index_of(id)) == 0)
        node.targets.push_back(flow.index_of(id));
    for (size_t place = block.label; place < block.terminator; ++place) {
      const spirv::Instruction& instruction = analysis_.at(place);
      const uint32_t op = instruction.op();
      if (op == spv::OpFunctionCall) node.callees.push_back(flow.index_of(instruction[3]));
      if (op == spv::OpSelectionMerge || op == spv::OpLoopMerge)
        nodes_[flow.index_of(instruction[1])].is_meeting_point = true;
      if (op == spv::OpLoopMerge) nodes_[flow.index_of(instruction[2])].is_meeting_point = true;
      if (instruction.is_matrix_operation()) node.together = std::max(node.together, of_matrices);
      if (spirv::is_control_barrier(op) &&
          analysis_.types.value(instruction[1]) == spv::ScopeWorkgroup)
        node.together = Together::kWorkgroup;
    }
  }
}

void BranchRegions::add_callees_operations() {
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  std::map<uint32_t, Together> of_function;
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (size_t i = 0; i < nodes_.size(); ++i) {
      Together& together = nodes_[i].together;
      for (const size_t callee : nodes_[i].callees)
        together = std::max(together, of_function[blocks[callee].function]);
      Together& widest = of_function[blocks[i].function];
      has_changed = has_changed || together > widest;
      widest = std::max(widest, together);
    }
}

void BranchRegions::find_ways_out() {
  std::vector<std::vector<size_t>> sources(nodes_.size());
  for (size_t i = 0; i < nodes_.size(); ++i)
    for (const size_t target : nodes_[i].targets) sources[target].push_back(i);
  std::deque<size_t> pending;
  for (size_t i = 0; i < nodes_.size(); ++i)
    if (nodes_[i].targets.empty() &&
        analysis_.at(analysis_.flow.blocks()[i].terminator).op() != spv::OpUnreachable) {
      nodes_[i].distance = 0;
      pending.push_back(i);
    }
  for (; !pending.empty(); pending.pop_front())
    for (const size_t source : sources[pending.front()])
      if (nodes_[source].distance == kNone) {
        nodes_[source].distance = nodes_[pending.front()].distance + 1;
        nodes_[source].next = pending.front();
        pending.push_back(source);
      }
}

void BranchRegions::mark_loop_exits() {
  const spirv::Flow& flow = analysis_.flow;
  for (size_t header = 0; header < nodes_.size(); ++header) {
    const size_t place = flow.blocks()[header].tail;
    if (!is_reachable(header) || analysis_.at(place).op() != spv::OpLoopMerge) continue;
    if (nodes_[header].distance == kNone) {
      const spirv::SourceLine& where = flow.line_at(place);
      throw Error::could_not("a loop{} has no exit with these constants",
                             where.line != 0 ? strf(" in line {}", where.line) : "");
    }
    const size_t merge = flow.index_of(analysis_.at(place)[1]);
    for (size_t i = header; i != kNone && i != merge; i = nodes_[i].next)
      nodes_[i].can_end_loop = branches(i);
  }
}

uint32_t BranchRegions::way_out(size_t block) const {
  const Node& node = nodes_[block];
  return analysis_.flow.blocks()[node.next != kNone ? node.next : node.targets[0]].id;
}

// The targets meet again in the first meeting point that every way to the function's end passes.
// That point lies on the shortest way, and no block before it leads to a later block of that way.
std::vector<size_t> BranchRegions::region_of(size_t block) const {
  std::vector<size_t> way;
  for (size_t i = block; i != kNone; i = nodes_[i].next) way.push_back(i);
  std::vector<size_t> region{block};
  std::vector<bool> is_inside(nodes_.size());
  size_t taken = 1;  // So many blocks of the way are in the region.
  size_t end = 1;
  for (size_t done = 0; done < region.size(); ++done) {
    const Node& node = nodes_[region[done]];
    if (node.distance == 0) end = way.size();
    for (const size_t target : node.targets) {
      const size_t along = nodes_[block].distance - nodes_[target].distance;
      if (along > 0 && along < way.size() && way[along] == target) {
        end = std::max(end, along);
      } else if (!is_inside[target]) {
        is_inside[target] = true;
        region.push_back(target);
      }
    }
    while (end < way.size() && !nodes_[way[end]].is_meeting_point) ++end;
    for (; taken < end; ++taken) region.push_back(way[taken]);
  }
  // The block itself stays only if a loop leads back to it.
  region.erase(region.begin());
  return region;
}

Together BranchRegions::decides(size_t block) const {
  Together widest = Together::kNobody;
  for (const size_t i : region_of(block)) widest = std::max(widest, nodes_[i].together);
  return widest;
}

std::set<size_t> BranchRegions::reached_from(std::vector<size_t> pending) const {
  std::set<size_t> all;
  while (!pending.empty()) {
    const Node& node = nodes_[pending.back()];
    const bool is_new = all.insert(pending.back()).second;
    pending.pop_back();
    if (!is_new) continue;
    pending.insert(pending.end(), node.targets.begin(), node.targets.end());
    pending.insert(pending.end(), node.callees.begin(), node.callees.end());
  }
  return all;
}

std::set<size_t> BranchRegions::split_by(size_t block) const {
  const auto has_barrier_ahead = [&](size_t target) {
    return std::ranges::any_of(reached_from({target}), [&](size_t i) {
      return nodes_[i].together == Together::kWorkgroup;
    });
  };
  const uint32_t entry = analysis_.module.entry_point(analysis_.shader.state.entry_point)[2];
  if (analysis_.flow.blocks()[block].function != entry) {
    // The parts return to the caller at different times.
    return reached_from({analysis_.flow.index_of(entry)});
  }
  if (std::ranges::count_if(nodes_[block].targets, has_barrier_ahead) <= 1) return {block};
  return reached_from({block});
}

}  // namespace vkr
