#include "replay/check/sanitize/undefined/rules.h"

#include <algorithm>

namespace vkr::undefined {

Rules::Rules(Graph& graph, shadow::Memory& memory, ScalarTests& tests)
    : Walker(graph, memory, tests), graph_(graph) {
  for (const spirv::Instruction& one : analysis_.module.instructions()) {
    add_constant(one);
    if (one.op() == spv::OpBitwiseOr) or_operands_.insert({one[3], one[4]});
  }
}

void Rules::add_constant(const spirv::Instruction& constant) {
  const uint32_t op = constant.op();
  if (op == spv::OpUndef) set(constant[2], Shadow(length_of(constant[1]), Rules::unset_node()));
  if (op == spv::OpSpecConstantOp && length_of(constant[1]) == 1)
    set(constant[2], {fold_constant(constant)});
  if (op != spv::OpConstantComposite && op != spv::OpSpecConstantComposite) return;
  Shadow all;
  for (const uint32_t part : constant.from(3))
    for (const Node node : copy(part)) all.push_back(node);
  set(constant[2], all);
}

Node Rules::fold_constant(const spirv::Instruction& operation) {
  const uint32_t op = operation[3];
  const auto value = [&](size_t word) { return analysis_.types.value(operation[word]); };
  const auto shadow = [&](size_t word) { return node_at(copy(operation[word]), 0); };
  if (op == spv::OpCompositeExtract) return node_at(copy(operation[4]), operation[5]);
  if (op == spv::OpSelect && shadow(4) == kDefined)
    return value(4) ? shadow(value(4) != 0U ? 5 : 6) : kDefined;
  if (op >= spv::OpShiftRightLogical && op <= spv::OpShiftLeftLogical &&
      value(5).value_or(0) >= tests_.width_bits(operation[2]) && shadow(5) == kDefined)
    return graph_.undefined_constant(UndefinedConstant::kShift);
  if (op >= spv::OpUDiv && op <= spv::OpSMod && value(5) == 0U && shadow(5) == kDefined)
    return graph_.undefined_constant(UndefinedConstant::kDivision);
  for (const size_t word : {4, 5}) {
    const bool zero_decides =
        op == spv::OpLogicalAnd || op == spv::OpBitwiseAnd || op == spv::OpIMul;
    if (shadow(word) == kDefined &&
        ((zero_decides && value(word) == 0U) || (op == spv::OpLogicalOr && value(word) == 1U)))
      return kDefined;
  }
  return std::max(shadow(4), shadow(5));
}

bool Rules::apply(const Operation& operation) {
  if (operation.instruction.result_type() == 0) return false;
  if (operation.op == spv::OpUndef) return true;
  std::optional<Shadow> shadow =
      operation.only_moves() ? move(operation) : compute(operation.instruction);
  if (!shadow) shadow = exchange(operation);
  if (shadow) set(operation.result, *shadow);
  return shadow.has_value();
}

void Rules::take_element(uint32_t id, Node matrix) {
  matrices_[id] = matrix;
  set(id, {graph_.take_part(matrix)});
}

Node Rules::matrix_with_element(uint32_t id) {
  const auto found = matrices_.find(id);
  return graph_.combine({graph_.overwrite_part(node_at(read(id), 0)),
                         found != matrices_.end() ? found->second : kDefined});
}

Shadow Rules::move(const Operation& operation) {
  const spirv::Instruction& instruction = operation.instruction;
  if (operation.is({spv::OpVectorExtractDynamic, spv::OpVectorInsertDynamic}))
    graph_.use(read(instruction[instruction.size() - 1]), "an index");
  const Shadow condition = operation.op == spv::OpSelect ? read(instruction[3]) : Shadow();
  Shadow result = moved(operation);
  for (uint32_t i = 0; i < result.size(); ++i)
    if (const Node chooser = node_at(condition, condition.size() > 1 ? i : 0); chooser != kDefined)
      result[i] = graph_.combine({graph_.read(result[i]), chooser});
  if (!selects_matrix_element(instruction)) return result;
  if (operation.op == spv::OpCompositeExtract) {
    take_element(operation.result, graph_.read(node_at(result, 0)));
    return copy(operation.result);
  }
  for (uint32_t i = 0; i < result.size(); ++i)
    if (analysis_.layout.source_of(instruction, i).id == instruction[3])
      result[i] = matrix_with_element(instruction[3]);
  return result;
}

bool Rules::selects_matrix_element(const spirv::Instruction& instruction) const {
  const bool inserts = instruction.op() == spv::OpCompositeInsert;
  if (!inserts && instruction.op() != spv::OpCompositeExtract) return false;
  uint32_t type = analysis_.type_of(instruction[inserts ? 4 : 3]);
  for (const uint32_t index : instruction.from(inserts ? 5 : 4)) {
    if (analysis_.layout.is_cooperative(type)) return true;
    type = analysis_.layout.part(type, index).first;
  }
  return false;
}

// The rules for subgroup operations.
std::optional<Shadow> Rules::exchange(const Operation& operation) {
  const spirv::Instruction& instruction = operation.instruction;
  const uint32_t op = operation.op;
  if (!operation.is_subgroup_arithmetic() && !operation.is_subgroup_exchange()) {
    if (op < spv::OpGroupNonUniformElect || op > spv::OpGroupNonUniformBallotFindMSB)
      return std::nullopt;
    // A vote or a ballot is undefined for the invocations whose own operand is.
    const Node own = graph_.combine(
        read_all(instruction.from(op == spv::OpGroupNonUniformBallotBitCount ? 5 : 4)));
    return Shadow(length_of(instruction[1]),
                  op == spv::OpGroupNonUniformBallot  ? graph_.overwrite_part(own)
                  : op > spv::OpGroupNonUniformBallot ? graph_.take_part(own)
                                                      : own);
  }
  const size_t word = operation.is_subgroup_arithmetic() ? 5 : 4;
  const Node selector = graph_.combine(read_all(instruction.from(word + 1)));
  Shadow result = read(instruction[word]);
  for (Node& node : result) node = graph_.combine({across_subgroup(operation, node), selector});
  return result;
}

}  // namespace vkr::undefined
