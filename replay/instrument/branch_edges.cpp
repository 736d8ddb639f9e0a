#include "replay/instrument/branch_edges.h"

#include <algorithm>

#include "replay/instrument/access_path.h"
#include "replay/instrument/instrumenter.h"
#include "replay/spirv/analysis/value_uses.h"

namespace vkr {
namespace {

// Whether the instruction can take the place of a branch. The numbers are those of GLSL.std.450 for
// abs() and sign(), for min() to smoothstep(), and for NMin to NClamp.
bool selects(const spirv::Instruction& instruction) {
  if (instruction.op() != spv::OpExtInst) return instruction.op() == spv::OpSelect;
  const uint32_t which = instruction[4];
  return (which >= 4 && which <= 7) || (which >= 37 && which <= 49) || (which >= 79 && which <= 81);
}

bool does_work(const Analysis& analysis, const spirv::Block& from, uint32_t target) {
  if (from.tail != from.terminator && analysis.at(from.tail)[1] == target) return false;
  const spirv::Block& block = analysis.flow.blocks()[analysis.flow.index_of(target)];
  for (size_t place = block.label + 1; place < block.tail; ++place)
    if (!analysis.flow.is_line(place)) return true;
  return false;
}

}  // namespace

BranchEdges::BranchEdges(const Analysis& analysis) {
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  std::vector<size_t> branches;
  Words selections;
  for (size_t i = 0; i < blocks.size(); ++i) {
    // The driver decides how often a cooperative matrix's callback runs.
    if (!analysis.reachable[i] || analysis.flow.is_callback(blocks[i].function)) continue;
    functions_ += blocks[i].is_entry ? 1 : 0;
    if (blocks[i].is_conditional) branches.push_back(i);
    for (size_t place = blocks[i].label; place < blocks[i].tail; ++place)
      if (const spirv::Instruction& one = analysis.at(place); selects(one))
        selections.push_back(one[one.op() == spv::OpSelect ? 3 : 2]);
  }
  Words values = selections;
  for (const size_t i : branches) values.push_back(analysis.at(blocks[i].terminator)[1]);
  auto inputs = find_inputs_of(analysis.shader, values);
  for (const uint32_t selection : selections)
    for (const std::string& input : inputs[selection]) ++uses_[input].second;
  for (const size_t i : branches) {
    const uint32_t condition = analysis.at(blocks[i].terminator)[1];
    if (inputs[condition].empty() || (analysis.at(blocks[i].terminator).op() == spv::OpSwitch &&
                                      analysis.types.size_bytes(analysis.type_of(condition)) != 4))
      continue;
    for (const uint32_t target : blocks[i].targets) {
      edges_.push_back({i, target, inputs[condition], does_work(analysis, blocks[i], target),
                        analysis.flow.line_at(blocks[i].tail)});
      for (const std::string& input : inputs[condition]) ++uses_[input].first;
    }
  }
}

InstrumentedShader BranchEdges::instrument(const Analysis& analysis, const Capture& capture) const {
  Instrumenter code(analysis);
  code.reserve(Words(edges_.size() + 1));
  for (uint32_t first = 0; first < edges_.size();) {
    const spirv::Block& block = analysis.flow.blocks()[edges_[first].block];
    const uint32_t choice = code.branch_choice(analysis.at(block.terminator), block.targets);
    code.store(code.plus(choice, first), code.constant(1));
    code.insert_before(block.tail, code.take_code());
    first += block.targets.size();
  }
  store_zeros_as_output(code, analysis, capture);
  return code.finish_shader("");
}

void BranchEdges::add_run(const Words& report) {
  std::set<size_t> blocks;
  for (size_t i = 0; i < edges_.size(); ++i) {
    edges_[i].was_taken |= report[i] != 0;
    if (edges_[i].was_taken) blocks.insert(edges_[i].block);
  }
  for (Edge& edge : edges_) edge.has_run = blocks.contains(edge.block);
}

std::set<std::string> BranchEdges::inputs_that_lose_branches(const BranchEdges& variant) const {
  std::set<std::string> inputs;
  for (const auto& [input, own] : uses_) {
    const auto found = variant.uses_.find(input);
    const auto other = found != variant.uses_.end() ? found->second : std::pair<size_t, size_t>();
    if (other.first < own.first && other.second <= own.second) inputs.insert(input);
  }
  return inputs;
}

size_t BranchEdges::count_untaken(const std::string& input, bool only_to_work) const {
  return std::ranges::count_if(edges_, [&](const Edge& edge) {
    return edge.has_run && !edge.was_taken && edge.inputs.contains(input) &&
           (edge.leads_to_work || !only_to_work);
  });
}

bool BranchEdges::may_be_deleted_in(const BranchEdges& variant) const {
  for (const std::string& input : inputs_that_lose_branches(variant))
    for (const Edge& edge : edges_)
      if (!edge.was_taken && edge.inputs.contains(input)) return true;
  return false;
}

std::optional<spirv::SourceLine> BranchEdges::find_deleted(const BranchEdges& variant) const {
  for (const std::string& input : inputs_that_lose_branches(variant)) {
    // Inlining multiplies branches, so their numbers compare only if the functions are the same.
    const bool has_fewer = functions_ == variant.functions_ &&
                           variant.count_untaken(input, true) < count_untaken(input, true);
    if (variant.count_untaken(input, false) > 0 && !has_fewer) continue;
    for (const Edge& edge : edges_)
      if (edge.has_run && !edge.was_taken && edge.inputs.contains(input) &&
          (edge.leads_to_work || !has_fewer))
        return edge.where;
  }
  return std::nullopt;
}

}  // namespace vkr
