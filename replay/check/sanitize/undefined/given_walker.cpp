#include "replay/check/sanitize/undefined/given_walker.h"

#include <algorithm>

#include "common/spirv/pointers.h"

namespace vkr::undefined {

Shadow GivenWalker::with(Shadow shadow, Node node) {
  if (node != kDefined)
    for (Node& own : shadow) own = graph_.combine({own, node});
  return shadow;
}

void GivenWalker::enter_block(const spirv::Block& block) {
  block_ = analysis_.flow.index_of(block.id);
  const auto ended = selections_.find(block_);
  if (ended == selections_.end()) return;
  const Node condition = ended->second.condition;
  for (size_t place = block.label; place < block.tail; ++place)
    if (const spirv::Instruction& phi = analysis_.at(place); phi.op() == spv::OpPhi)
      set(phi[2], with(copy(phi[2]), condition));
  for (const uint32_t variable : ended->second.variables)
    memory_.store(variable, with(memory_.read(variable), condition));
}

bool GivenWalker::add_written_variables(size_t block, std::set<uint32_t>& variables) const {
  bool is_all = true;
  const spirv::Block& at = analysis_.flow.blocks()[block];
  for (size_t place = at.label; place < at.tail; ++place) {
    const spirv::Instruction& one = analysis_.at(place);
    if (one.op() == spv::OpFunctionCall || one.op() == spv::OpImageWrite) is_all = false;
    for (const spirv::MemoryOperand& operand : spirv::memory_operands(one)) {
      if (!operand.written) continue;
      const uint32_t root = spirv::path_of(analysis_.module, one[operand.word]).root;
      // Of an array, only the elements that are really written get the condition.
      if (memory_.has_shadow(root) && !memory_.array_of(root).is_shared &&
          memory_.scalars_at(root) <= 4)
        variables.insert(root);
      else
        is_all = false;
    }
  }
  return is_all;
}

void GivenWalker::branch_on(uint32_t condition) {
  const Node node = graph_.combine(read(condition));
  if (node == kDefined || !regions_.branches(block_)) return;
  if (regions_.can_end_loop(block_)) return graph_.use({node}, "the condition of a loop");
  const std::vector<size_t> region = regions_.region_of(block_);
  Selection selection{node};
  bool is_followed = true;
  for (const size_t block : region) {
    if (dominators_.dominates(block_, block)) conditions_[block].push_back(node);
    is_followed = add_written_variables(block, selection.variables) && is_followed;
  }
  const spirv::Instruction& tail = analysis_.at(analysis_.flow.blocks()[block_].tail);
  const size_t merge = tail.op() == spv::OpSelectionMerge ? analysis_.flow.index_of(tail[1]) : 0;
  if (merge != 0 && std::ranges::count(region, merge) == 0)
    selections_[merge] = std::move(selection);
  else
    is_followed = false;
  // A store that the branch skips may or may not be missed.
  if (!is_followed) use_in_doubt({node}, "a branch");
}

void GivenWalker::visit(const Operation& operation) {
  const spirv::Instruction& one = operation.instruction;
  if (spirv::derives_pointer(one.op()) &&
      type_definition(analysis_, one[2]).op() == spv::OpTypePointer) {
    indices_[one[2]] = graph_.combine({indices_[one[3]], graph_.combine(read_all(one.from(4)))});
    return set(one[2], copy(one[3]));
  }
  Shadow indices;
  for (const spirv::MemoryOperand& operand : spirv::memory_operands(one))
    indices.push_back(indices_[one[operand.word]]);
  const bool reads_image =
      one.op() >= spv::OpImageSampleImplicitLod && one.op() <= spv::OpImageRead;
  accessed_at_ = graph_.combine(reads_image ? read(one[4]) : indices);
  if (!reads_image) FlowWalker::visit(operation);
  if (one.result_type() == 0) return;
  set(operation.result, with(copy(operation.result), accessed_at_));
  start_origins(operation);
  if (given_.are_numbers) drop_unused_operands(operation);
}

void GivenWalker::output(const Shadow& shadow, const std::string& text) {
  Node node =
      graph_.combine({graph_.combine(shadow), accessed_at_, graph_.combine(conditions_[block_])});
  if (const auto found = given_.discarded_stores.find(graph_.place());
      found != given_.discarded_stores.end())
    node = graph_.select([this, found] { return found->second(tests_, 0); }, kDefined, node);
  graph_.use({node}, text);
}

void GivenWalker::store(const spirv::Instruction& one, size_t word, const Shadow& shadow) {
  FlowWalker::store(
      one, word,
      memory_.has_shadow(one[word])
          ? with(shadow, graph_.combine({accessed_at_, graph_.combine(conditions_[block_])}))
          : shadow);
}

void GivenWalker::start_origins(const Operation& operation) {
  for (auto [next, end] = given_.origins.equal_range(operation.place); next != end; ++next) {
    const GivenOrigin& given = next->second;
    Shadow result = copy(operation.result);
    for (uint32_t i = 0; i < result.size(); ++i) {
      const Node own = graph_.given_origin(
          given.origin, [this, &given, i] { return given.emit_is_suspect(tests_, i); });
      // It is not known which elements of a matrix are suspect.
      const bool is_matrix = analysis_.layout.is_cooperative_value(operation.result);
      result[i] = inherited_or(result[i], is_matrix ? graph_.doubt(own) : own, kMaybe);
    }
    set(operation.result, result);
  }
}

// An operand that is not suspect decides the result if it is a factor of zero, or if it is picked.
void GivenWalker::drop_unused_operands(const Operation& operation) {
  const bool picks = operation.picks_an_operand() && operation.function != 0;
  if ((!picks && !operation.is({spv::OpFMul, spv::OpVectorTimesScalar})) ||
      analysis_.layout.is_cooperative_value(operation.result))
    return;
  graph_.move_to(operation.place + 1);
  Shadow result = copy(operation.result);
  for (uint32_t i = 0; i < result.size(); ++i) {
    Shadow inputs;
    for (const uint32_t id : operation.operands)
      inputs.push_back(node_at(copy(id), analysis_.layout.count_of_value(id) > 1 ? i : 0));
    inputs.push_back(result[i]);
    result[i] = graph_.derive(inputs, [this, operation, picks, i](const Words& in) {
      const spv::Op equal =
          is_float(analysis_.layout.scalar_of(operation.result)) ? spv::OpFOrdEqual : spv::OpIEqual;
      uint32_t is_decided = 0;
      for (size_t k = 0; k < operation.operands.size(); ++k) {
        const uint32_t id = operation.operands[k];
        const uint32_t decides =
            picks ? code_.bool_op(equal, {tests_.scalar(id, i), tests_.scalar(operation.result, i)})
                  : tests_.compare_scalar(spv::OpIEqual, id, i, 0);
        is_decided = tests_.either(is_decided, tests_.both(decides, graph_.emit_is_defined(in[k])));
      }
      return code_.select(is_decided, code_.constant(0), in.back());
    });
  }
  set(operation.result, result);
}

}  // namespace vkr::undefined
