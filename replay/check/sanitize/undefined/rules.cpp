#include "replay/check/sanitize/undefined/rules.h"

#include <algorithm>

#include "replay/check/sanitize/undefined/memory.h"

namespace vkr::undefined {
namespace {

Node node_at(const Shadow& shadow, size_t index) {
  return index < shadow.size() ? shadow[index] : kDefined;
}

}  // namespace

Rules::Rules(Graph& graph, const Values& values)
    : graph_(graph), values_(values), code_(values.code) {
  for (const spirv::Instruction& one : values.analysis.module.instructions()) {
    add_constant(one);
    if (one.op() == spv::OpBitwiseOr) or_operands_.insert({one[3], one[4]});
  }
}

void Rules::add_constant(const spirv::Instruction& constant) {
  const uint32_t op = constant.op();
  if (op == spv::OpUndef)
    set(constant[2],
        Shadow(length_of(constant[1]), graph_.undefined_constant(UndefinedConstant::kUnset)));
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
  const auto value = [&](size_t word) { return values_.analysis.types.value(operation[word]); };
  const auto shadow = [&](size_t word) { return node_at(copy(operation[word]), 0); };
  if (op == spv::OpCompositeExtract) return node_at(copy(operation[4]), operation[5]);
  if (op == spv::OpSelect && shadow(4) == kDefined)
    return value(4) ? shadow(value(4) != 0U ? 5 : 6) : kDefined;
  if (op >= spv::OpShiftRightLogical && op <= spv::OpShiftLeftLogical &&
      value(5).value_or(0) >= values_.width_bits(operation[2]) && shadow(5) == kDefined)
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

uint32_t Rules::length_of(uint32_t type) const {
  const uint32_t scalars = values_.layout.count(type);
  return scalars <= kMaxValueScalars ? scalars : 0;
}

Shadow Rules::copy(uint32_t id) const {
  const auto found = shadows_.find(id);
  Shadow shadow = found != shadows_.end() ? found->second : Shadow();
  shadow.resize(length_of(values_.analysis.type_of(id)), kDefined);
  return shadow;
}

Shadow Rules::read(uint32_t id) {
  Shadow shadow = copy(id);
  for (Node& node : shadow) node = graph_.read(node);
  return shadow;
}

Shadow Rules::read_all(std::span<const uint32_t> ids) {
  Shadow all;
  for (const uint32_t id : ids)
    for (const Node node : read(id)) all.push_back(node);
  return all;
}

bool Rules::apply(const spirv::Instruction& instruction) {
  if (instruction.result_type() == 0) return false;
  std::optional<Shadow> shadow = move(instruction);
  if (!shadow) shadow = compute(instruction);
  if (!shadow) shadow = exchange(instruction);
  if (shadow) set(instruction[2], *shadow);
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

// The rules for instructions that only move scalars.
std::optional<Shadow> Rules::move(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  if (op == spv::OpUndef) return copy(instruction[2]);
  if (op == spv::OpSelect || op == spv::OpVectorExtractDynamic || op == spv::OpVectorInsertDynamic)
    return choose(instruction);
  if (!spirv::ScalarLayout::is_fixed_move(op)) return std::nullopt;
  const bool in_matrix = selects_matrix_element(instruction);
  Shadow result(length_of(instruction[1]));
  for (uint32_t i = 0; i < result.size(); ++i) {
    const auto [id, position] = values_.layout.source_of(instruction, i);
    if (id == 0)
      result[i] = graph_.undefined_constant(UndefinedConstant::kUnset);
    else if (in_matrix && op == spv::OpCompositeInsert && id == instruction[3])
      result[i] = matrix_with_element(id);
    else if (shadows_.contains(id) && position < length_of(values_.analysis.type_of(id)))
      result[i] = node_at(shadows_[id], position);
  }
  if (!in_matrix || op != spv::OpCompositeExtract) return result;
  take_element(instruction[2], graph_.read(node_at(result, 0)));
  return copy(instruction[2]);
}

bool Rules::selects_matrix_element(const spirv::Instruction& instruction) const {
  const bool inserts = instruction.op() == spv::OpCompositeInsert;
  if (!inserts && instruction.op() != spv::OpCompositeExtract) return false;
  uint32_t type = values_.analysis.type_of(instruction[inserts ? 4 : 3]);
  for (const uint32_t index : instruction.from(inserts ? 5 : 4)) {
    if (values_.layout.is_cooperative(type)) return true;
    type = values_.layout.part(type, index).first;
  }
  return false;
}

// The rules for instructions that choose between scalars as the shader runs.
Shadow Rules::choose(const spirv::Instruction& instruction) {
  if (instruction.op() == spv::OpSelect) {
    const Shadow condition = read(instruction[3]);
    Shadow result = copy(instruction[4]);
    const Shadow other = copy(instruction[5]);
    for (uint32_t i = 0; i < result.size(); ++i) {
      const Node chosen =
          graph_.select([this, id = instruction[3], i] { return values_.emit_component(id, i); },
                        result[i], node_at(other, i));
      const Node chooser = node_at(condition, condition.size() > 1 ? i : 0);
      result[i] = chooser == kDefined ? chosen : graph_.combine({graph_.read(chosen), chooser});
    }
    return result;
  }
  const uint32_t index = instruction[instruction.size() - 1];
  graph_.use(read(index), "an index");
  const auto is_index = [&](uint32_t i) {
    return [this, index, i] { return values_.emit_comparison(spv::OpIEqual, index, 0, i); };
  };
  Shadow vector = copy(instruction[3]);
  if (instruction.op() == spv::OpVectorInsertDynamic) {
    const Node inserted = node_at(copy(instruction[4]), 0);
    for (uint32_t i = 0; i < vector.size(); ++i)
      vector[i] = graph_.select(is_index(i), inserted, vector[i]);
    return vector;
  }
  Node chosen = node_at(vector, 0);
  for (uint32_t i = 1; i < vector.size(); ++i)
    chosen = graph_.select(is_index(i), vector[i], chosen);
  return {chosen};
}

// The rules for subgroup operations. Where the shadow is exchanged, that is done by the same kind
// of operation in the same place, so it needs no other capability and has the same active
// invocations.
std::optional<Shadow> Rules::exchange(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  const bool reduces = op >= spv::OpGroupNonUniformIAdd && op <= spv::OpGroupNonUniformLogicalXor;
  const bool moves =
      op == spv::OpGroupNonUniformBroadcast || op == spv::OpGroupNonUniformBroadcastFirst ||
      (op >= spv::OpGroupNonUniformShuffle && op <= spv::OpGroupNonUniformShuffleDown) ||
      op == spv::OpGroupNonUniformQuadBroadcast || op == spv::OpGroupNonUniformQuadSwap ||
      op == spv::OpGroupNonUniformRotateKHR;
  if (!reduces && !moves) {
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
  const size_t word = reduces ? 5 : 4;
  const auto emit_exchange = [this, instruction, reduces, word](uint32_t shadow) {
    Words operands(instruction.from(3).begin(), instruction.from(3).end());
    operands.at(word - 3) = shadow;
    return code_.value(reduces ? uint32_t{spv::OpGroupNonUniformUMax} : instruction.op(),
                       code_.uint_type(), operands);
  };
  const Node selector = graph_.combine(read_all(instruction.from(word + 1)));
  Shadow result = read(instruction[word]);
  for (Node& node : result) {
    const Node exchanged = graph_.derive({node}, [this, emit_exchange, reduces](const Words& in) {
      const uint32_t shadow = emit_exchange(in[0]);
      if (reduces) return shadow;
      // An inactive invocation yields any bits at all. A second, encoded copy reveals that.
      const auto encoded = [&](uint32_t id) {
        constexpr uint32_t kOddFactor = 0x9E3779B1;
        return code_.plus(code_.uint_op(spv::OpIMul, {id, code_.constant(kOddFactor)}), 1);
      };
      const uint32_t is_intact =
          code_.bool_op(spv::OpIEqual, {emit_exchange(encoded(in[0])), encoded(shadow)});
      return code_.select(is_intact, shadow, code_.constant(0));
    });
    node = graph_.combine({exchanged, selector});
  }
  return result;
}

}  // namespace vkr::undefined
