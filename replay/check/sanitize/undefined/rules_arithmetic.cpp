// The rules of rules.h for instructions that compute.
#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "replay/check/sanitize/undefined/origins.h"
#include "replay/check/sanitize/undefined/rules.h"

namespace vkr::undefined {

std::optional<Shadow> Rules::compute(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  const uint32_t type = instruction[1];
  if (op == spv::OpExtInst) return compute_extended(instruction);
  if (op == spv::OpBitcast || op == spv::OpConvertPtrToU || op == spv::OpConvertUToPtr)
    return regroup(read(instruction[3]), type);
  if (op >= spv::OpVectorTimesMatrix && op <= spv::OpDot) return product(instruction);
  // One defined component may decide the result.
  if (op == spv::OpAny || op == spv::OpAll)
    return Shadow{graph_.take_part(graph_.pack(read(instruction[3])))};
  if ((op >= spv::OpSDot && op <= spv::OpSUDotAccSat) || spirv::is_mixed_dot(op))
    return mixed(type, instruction.id_operands());
  if (op == spirv::kCooperativeMatrixMulAdd || op == spv::OpCooperativeMatrixMulAddNV) {
    const Node factors = graph_.combine(read_all(Words{instruction[3], instruction[4]}));
    // Integer padding may be multiplied by zeros. A float may be a NaN, which survives that.
    const bool is_integer =
        analysis_.module.definition(analysis_.module.definition(type)[2]).op() == spv::OpTypeInt;
    return Shadow{graph_.combine(
        {is_integer ? graph_.take_part(factors) : factors, graph_.combine(read(instruction[5]))})};
  }
  if (op == spirv::kCooperativeMatrixConvertUse || op == spirv::kCooperativeMatrixTranspose)
    return read(instruction[3]);
  if (op == spirv::kCooperativeMatrixReduce || op == spirv::kCooperativeMatrixPerElement)
    return Shadow{graph_.doubt(graph_.combine(read(instruction[3])))};
  if ((op >= spv::OpConvertFToU && op <= spv::OpBitCount) || op == spirv::kFma)
    return arithmetic(instruction);
  return std::nullopt;
}

std::optional<Shadow> Rules::compute_extended(const spirv::Instruction& instruction) {
  const uint32_t number = analysis_.module.glsl_function(instruction);
  if (number == 0) return std::nullopt;
  if (number >= GLSLstd450PackSnorm4x8 && number <= GLSLstd450UnpackDouble2x32)
    return regroup(read(instruction[5]), instruction[1]);
  if (number == GLSLstd450Cross) {
    const Shadow both = by_component(instruction, instruction.from(5));
    Shadow result;
    for (size_t i = 0; i < both.size(); ++i)
      result.push_back(graph_.combine({both[(i + 1) % both.size()], both[(i + 2) % both.size()]}));
    return result;
  }
  if (number == GLSLstd450Determinant || number == GLSLstd450MatrixInverse ||
      (number >= GLSLstd450Length && number <= GLSLstd450Refract))
    return mixed(instruction[1], instruction.from(5));
  return by_component(instruction, instruction.from(5));
}

// A shorter operand repeats. That covers scalar operands, and results that are a pair of vectors.
Shadow Rules::by_component(const spirv::Instruction& instruction,
                           std::span<const uint32_t> operands) {
  std::vector<Shadow> inputs(length_of(instruction[1]));
  for (const uint32_t id : operands) {
    const Shadow operand = read(id);
    for (size_t i = 0; i < inputs.size() && !operand.empty(); ++i)
      inputs[i].push_back(operand[i % operand.size()]);
    if (const auto found = matrices_.find(id); found != matrices_.end())
      matrices_.emplace(instruction[2], Node{found->second});
  }
  Shadow result;
  for (const Shadow& of_component : inputs) result.push_back(graph_.combine(of_component));
  return result;
}

Shadow Rules::arithmetic(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  const bool can_be_decided = op == spv::OpLogicalAnd || op == spv::OpLogicalOr ||
                              op == spv::OpBitwiseAnd || op == spv::OpBitwiseOr ||
                              op == spv::OpIMul;
  const bool works_on_bits = (op >= spv::OpShiftRightLogical && op <= spv::OpBitFieldUExtract) ||
                             op == spv::OpUConvert || op == spv::OpSConvert;
  if (analysis_.layout.is_cooperative(instruction[1]))
    return by_component(instruction, instruction.from(3));
  Shadow result(length_of(instruction[1]));
  if (can_be_decided || works_on_bits) {
    std::vector<Shadow> operands;
    for (const uint32_t id : instruction.from(3)) operands.push_back(read(id));
    for (uint32_t i = 0; i < result.size(); ++i) {
      Shadow inputs;
      for (const Shadow& operand : operands)
        inputs.push_back(
            operand_of_bit_operation(instruction, 3 + inputs.size(),
                                     operand.empty() ? kDefined : operand[i % operand.size()]));
      result[i] = can_be_decided ? unless_decided(instruction, i, inputs.at(0), inputs.at(1))
                                 : graph_.combine(inputs);
    }
  } else {
    result = by_component(instruction, instruction.from(3));
  }
  // An undefined operand may hold anything, so only its own origin is to blame.
  for (uint32_t i = 0; i < result.size(); ++i)
    result[i] = inherited_or(result[i], arithmetic_origin(graph_, tests_, instruction, i), kMaybe);
  return result;
}

// A shadow word does not say which bits are undefined. A shader may fill an integer field by field,
// or use only the defined field of one, and neither may become a finding.
Node Rules::operand_of_bit_operation(const spirv::Instruction& instruction, size_t word,
                                     Node node) {
  const bool is_merged = or_operands_.contains(instruction[2]);
  switch (instruction.op()) {
    case spv::OpBitFieldInsert:
      return word == 3 ? graph_.overwrite_part(node) : node;
    case spv::OpBitwiseAnd:
      return is_merged ? graph_.overwrite_part(node) : graph_.take_part(node);
    case spv::OpShiftLeftLogical:
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic:
      if (word != 3) return node;
      return is_merged ? graph_.overwrite_part(node) : graph_.take_part(node);
    case spv::OpBitFieldSExtract:
    case spv::OpBitFieldUExtract:
    case spv::OpUConvert:
    case spv::OpSConvert:
      return word == 3 ? graph_.take_part(node) : node;
    default:
      return node;
  }
}

// One defined operand can decide the result alone, as in `false && x` or `0 * x`.
Node Rules::unless_decided(const spirv::Instruction& instruction, uint32_t component, Node a,
                           Node b) {
  return graph_.derive({a, b}, [this, instruction, component](const Words& in) {
    const uint32_t op = instruction.op();
    uint32_t word = graph_.emit_maximum(in[0], in[1]);
    for (const size_t i : {0, 1}) {
      if (in[1 - i] == code_.constant(0)) continue;
      const uint32_t id = instruction[3 + i];
      uint32_t decides = 0;
      if (op == spv::OpLogicalOr)
        decides = tests_.scalar(id, component);
      else if (op == spv::OpLogicalAnd)
        decides = code_.bool_op(spv::OpLogicalNot, {tests_.scalar(id, component)});
      else
        decides = tests_.compare_integer(spv::OpIEqual, id, component,
                                         op == spv::OpBitwiseOr ? UINT64_MAX : 0);
      // The deciding operand's own word says whether it is defined.
      word =
          code_.select(code_.bool_op(spv::OpLogicalAnd, {decides, graph_.emit_is_defined(in[i])}),
                       code_.constant(0), word);
    }
    return word;
  });
}

// A product of a matrix of rows x inner scalars and one of inner x columns, both column-major.
Shadow Rules::product(const spirv::Instruction& instruction) {
  const Shadow left = read(instruction[3]);
  const Shadow right = read(instruction[4]);
  const size_t length = length_of(instruction[1]);
  size_t inner = 1;
  while (length != 0 && inner * inner * length < left.size() * right.size()) ++inner;
  const size_t rows = left.size() / inner;
  Shadow result;
  for (size_t column = 0; column < right.size() / inner; ++column)
    for (size_t row = 0; row < rows; ++row) {
      Shadow inputs;
      for (size_t k = 0; k < inner; ++k)
        inputs.insert(inputs.end(), {left[k * rows + row], right[column * inner + k]});
      result.push_back(graph_.combine(inputs));
    }
  return result;
}

// The same bits as more or fewer scalars.
Shadow Rules::regroup(const Shadow& from, uint32_t type) {
  const size_t length = length_of(type);
  if (from.empty() || from.size() == length) return from;
  Shadow result;
  for (size_t i = 0; i < length; ++i) {
    const size_t first = i * from.size() / length;
    if (length > from.size()) {
      result.push_back(graph_.take_part(from[first]));
      continue;
    }
    const auto parts = std::span(from).subspan(first, from.size() / length);
    result.push_back(graph_.pack({parts.begin(), parts.end()}));
  }
  return result;
}

Shadow Rules::mixed(uint32_t type, std::span<const uint32_t> operands) {
  Shadow result(length_of(type), graph_.combine(read_all(operands)));
  return result;
}

}  // namespace vkr::undefined
