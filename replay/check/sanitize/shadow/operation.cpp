#include "replay/check/sanitize/shadow/operation.h"

#include <algorithm>

namespace vkr {

Operation::Operation(const Analysis& analysis, size_t at)
    : place(at),
      instruction(analysis.at(at)),
      op(instruction.op()),
      result(instruction.result_id()),
      function(analysis.module.glsl_function(instruction)) {
  const auto take = [&](size_t first, size_t count = SIZE_MAX) {
    for (size_t i = first; i < instruction.size() && i - first < count; ++i)
      operands.push_back(instruction[i]);
  };
  if (function != 0) {
    take(5, is_function({GLSLstd450Modf, GLSLstd450Frexp}) ? 1 : SIZE_MAX);
  } else if (op == spv::OpPhi) {
    for (size_t i = 3; i < instruction.size(); i += 2) take(i, 1);
  } else if (is({spv::OpVectorExtractDynamic, spv::OpVectorInsertDynamic})) {
    take(3, op == spv::OpVectorInsertDynamic ? 2 : 1);
  } else if (op == spv::OpSelect) {
    take(4);
  } else if (is_subgroup_arithmetic() || is_subgroup_exchange()) {
    take(is_subgroup_exchange() ? 4 : 5, 1);
  } else if (spirv::ScalarLayout::is_fixed_move(op) ||
             (op >= spv::OpConvertFToU && op <= spv::OpSMulExtended) ||
             (op >= spv::OpShiftRightLogical && op <= spv::OpBitCount) || spirv::is_mixed_dot(op) ||
             is({spirv::kFma, spirv::kCooperativeMatrixMulAdd})) {
    operands = instruction.id_operands();
  }
}

bool Operation::is_understood(const Analysis& analysis) const {
  if (!instruction.is_known()) return false;
  const bool moves_data =
      !spirv::memory_operands(instruction).empty() || spirv::derives_pointer(op) ||
      instruction.name().starts_with("OpImage") ||
      is({spv::OpUndef, spv::OpVariable, spv::OpFunctionCall, spv::OpReturnValue});
  // A test, a vote and a dot product of packed integers end the way of a value on purpose.
  const bool ends_values =
      (op >= spv::OpAny && op <= spv::OpFUnordGreaterThanEqual) ||
      (op >= spv::OpGroupNonUniformElect && op <= spv::OpGroupNonUniformBallotFindMSB) ||
      (op >= spv::OpSDot && op <= spv::OpSUDotAccSat) || op == spv::OpSwitch;
  if (!operands.empty() || moves_data || ends_values) return true;
  const auto is_variable_number = [&](uint32_t id) {
    const Scalar type = analysis.layout.scalar_of(id);
    return analysis.layout.count_of_value(id) > 0 && type != Scalar::kBool &&
           !analysis.types.value(id) && !spirv::is_address(analysis.module, id);
  };
  return !is_float(analysis.layout.scalar_of(result)) &&
         std::ranges::none_of(analysis.module.used_ids(instruction), is_variable_number);
}

bool Operation::is(std::initializer_list<uint32_t> ops) const {
  return std::ranges::find(ops, op) != ops.end();
}

bool Operation::is_function(std::initializer_list<GLSLstd450> functions) const {
  return std::ranges::any_of(functions, [&](uint32_t one) { return one == function; });
}

bool Operation::only_moves() const {
  return spirv::ScalarLayout::is_fixed_move(op) ||
         is({spv::OpSelect, spv::OpVectorExtractDynamic, spv::OpVectorInsertDynamic});
}

bool Operation::is_subgroup_arithmetic() const {
  return op >= spv::OpGroupNonUniformIAdd && op <= spv::OpGroupNonUniformLogicalXor;
}

bool Operation::is_subgroup_exchange() const {
  return (op >= spv::OpGroupNonUniformShuffle && op <= spv::OpGroupNonUniformShuffleDown) ||
         is({spv::OpGroupNonUniformBroadcast, spv::OpGroupNonUniformBroadcastFirst,
             spv::OpGroupNonUniformQuadBroadcast, spv::OpGroupNonUniformQuadSwap,
             spv::OpGroupNonUniformRotateKHR});
}

bool Operation::picks_an_operand() const {
  return (function >= GLSLstd450FMin && function <= GLSLstd450SClamp) ||
         (function >= GLSLstd450NMin && function <= GLSLstd450NClamp) ||
         (op >= spv::OpGroupNonUniformSMin && op <= spv::OpGroupNonUniformFMax);
}

bool Operation::mixes_scalars() const {
  return (op >= spv::OpVectorTimesMatrix && op <= spv::OpDot) || spirv::is_mixed_dot(op) ||
         (function >= GLSLstd450PackSnorm4x8 && function <= GLSLstd450Refract) ||
         is_function({GLSLstd450Determinant, GLSLstd450MatrixInverse});
}

std::string Operation::text() const {
  static const std::map<uint32_t, const char*> kFunctions{{GLSLstd450Degrees, "degrees"},
                                                          {GLSLstd450Fract, "fract"},
                                                          {GLSLstd450Sin, "sin"},
                                                          {GLSLstd450Cos, "cos"},
                                                          {GLSLstd450Tan, "tan"},
                                                          {GLSLstd450Asin, "asin"},
                                                          {GLSLstd450Acos, "acos"},
                                                          {GLSLstd450Atan2, "atan"},
                                                          {GLSLstd450Asinh, "asinh"},
                                                          {GLSLstd450SmoothStep, "smoothstep"},
                                                          {GLSLstd450FClamp, "clamp"},
                                                          {GLSLstd450UClamp, "clamp"},
                                                          {GLSLstd450SClamp, "clamp"},
                                                          {GLSLstd450NClamp, "clamp"},
                                                          {GLSLstd450Sinh, "sinh"},
                                                          {GLSLstd450Cosh, "cosh"},
                                                          {GLSLstd450Tanh, "tanh"},
                                                          {GLSLstd450Acosh, "acosh"},
                                                          {GLSLstd450Atanh, "atanh"},
                                                          {GLSLstd450Pow, "pow"},
                                                          {GLSLstd450Exp, "exp"},
                                                          {GLSLstd450Log, "log"},
                                                          {GLSLstd450Exp2, "exp2"},
                                                          {GLSLstd450Log2, "log2"},
                                                          {GLSLstd450Sqrt, "sqrt"},
                                                          {GLSLstd450InverseSqrt, "inversesqrt"},
                                                          {GLSLstd450Determinant, "determinant"},
                                                          {GLSLstd450MatrixInverse, "inverse"},
                                                          {GLSLstd450FMix, "mix"},
                                                          {GLSLstd450Fma, "fma"},
                                                          {GLSLstd450Ldexp, "ldexp"},
                                                          {GLSLstd450PackHalf2x16, "packHalf2x16"},
                                                          {GLSLstd450Length, "length"},
                                                          {GLSLstd450Distance, "distance"},
                                                          {GLSLstd450Cross, "cross"},
                                                          {GLSLstd450Normalize, "normalize"},
                                                          {GLSLstd450Reflect, "reflect"}};
  if (const auto found = kFunctions.find(function); found != kFunctions.end())
    return std::string(found->second) + "()";
  if (is({spv::OpFAdd, spv::OpIAdd})) return "an addition";
  if (op == spv::OpFSub) return "a subtraction";
  if (op == spv::OpFDiv) return "a division";
  if (is({spv::OpFMod, spv::OpFRem})) return "a remainder";
  if (op == spv::OpDot) return "dot()";
  if (op == spirv::kFma) return "fma()";
  if (spirv::is_mixed_dot(op)) return "a mixed-precision dot product";
  if (op == spv::OpShiftLeftLogical) return "a shift to the left";
  if (op == spv::OpImageWrite) return "a store to an image";
  if (op == spirv::kCooperativeMatrixMulAdd) return "a cooperative-matrix multiplication";
  if (is_subgroup_arithmetic()) return "a subgroup operation";
  if (op >= spv::OpConvertFToU && op <= spv::OpQuantizeToF16) return "a conversion";
  return op == spv::OpExtInst ? "a built-in function" : "a multiplication";
}

uint32_t Operation::emit_for_word(Instrumenter& instrumenter, uint32_t other_op,
                                  uint32_t word) const {
  Words again(instruction.from(3).begin(), instruction.from(3).end());
  again.at(is_subgroup_exchange() ? 1 : 2) = word;
  return instrumenter.value(other_op, instrumenter.uint_type(), again);
}

}  // namespace vkr
