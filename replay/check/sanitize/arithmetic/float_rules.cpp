#include "replay/check/sanitize/arithmetic/float_rules.h"

#include "replay/instrument/access_path.h"
#include "replay/instrument/texel_bounds.h"

namespace vkr {

bool is_subgroup_matrix(const Analysis& analysis, uint32_t type) {
  const spirv::Instruction matrix = analysis.module.definition(type);
  return matrix.op() == spirv::kTypeCooperativeMatrix &&
         analysis.types.value(matrix[3]) == uint64_t{spv::ScopeSubgroup};
}

std::vector<HarmfulUse> FloatRules::harmful_uses() const {
  std::vector<HarmfulUse> uses;
  for (const AccessPath& path : find_accesses(analysis_)) {
    const spirv::Instruction& access = analysis_.at(path.place);
    const uint32_t storage = analysis_.module.definition(analysis_.type_of(path.root))[2];
    if (!path.written || (path.buffer == nullptr && storage != spv::StorageClassImage &&
                          storage != spv::StorageClassPhysicalStorageBuffer))
      continue;
    size_t word = access.op() == spv::OpAtomicStore ? 4 : 2;
    if (spirv::is_atomic_update(access.op()))
      word = access.op() == spv::OpAtomicCompareExchange ? 7 : 6;
    uses.push_back({path.place,
                    {access[word]},
                    "the store to " + path.name,
                    storage == spv::StorageClassImage ? "an image" : memory_text(analysis_, path)});
  }
  for (const TexelAccess& access : find_texel_accesses(analysis_))
    if (analysis_.at(access.place).op() == spv::OpImageWrite)
      uses.push_back({access.place,
                      {analysis_.at(access.place)[3]},
                      "the store to " + access.name,
                      access.memory});
  return uses;
}

bool FloatRules::has_float_result(const Operation& operation) const {
  const uint32_t type = operation.instruction.result_type();
  return !operation.operands.empty() && is_float(tests.layout.scalar_of(operation.result)) &&
         (!tests.layout.is_cooperative(type) || is_subgroup_matrix(analysis_, type));
}

std::optional<double> FloatRules::constant_value(uint32_t id) const {
  const std::optional<uint64_t> bits = analysis_.types.value(id);
  if (!bits) return std::nullopt;
  return scalar_value(tests.layout.scalar_of(id), *bits);
}

bool FloatRules::is_arithmetic(const Operation& operation) {
  return (operation.op >= spv::OpVectorTimesScalar && operation.op <= spv::OpDot) ||
         spirv::is_mixed_dot(operation.op) ||
         operation.is({spv::OpFAdd, spv::OpFSub, spv::OpFMul, spv::OpFDiv,
                       spv::OpGroupNonUniformFAdd, spv::OpGroupNonUniformFMul, spirv::kFma,
                       spirv::kCooperativeMatrixMulAdd}) ||
         operation.is_function({GLSLstd450Fma, GLSLstd450FMix, GLSLstd450Pow, GLSLstd450Log,
                                GLSLstd450Log2, GLSLstd450InverseSqrt, GLSLstd450Tan,
                                GLSLstd450Atanh, GLSLstd450Determinant, GLSLstd450MatrixInverse,
                                GLSLstd450Distance, GLSLstd450Cross, GLSLstd450Normalize,
                                GLSLstd450Reflect});
}

uint32_t FloatRules::emit_all_operands(const Operation& operation, uint32_t position,
                                       spv::Op comparison) {
  uint32_t all = 0;
  for (const uint32_t operand : operation.operands) {
    const Scalar type = tests.layout.scalar_of(operand);
    // A mixed dot product may take floats of 8 bits, which Scalar does not name.
    if ((!is_float(type) && !spirv::is_mixed_dot(operation.op)) ||
        std::isfinite(constant_value(operand).value_or(kFloatInfinity)))
      continue;
    uint32_t magnitude = operation.mixes_scalars() ? tests.largest_magnitude(operand)
                                                   : tests.magnitude(operand, position);
    if (operation.is_subgroup_arithmetic())
      magnitude = operation.emit_for_word(code_, spv::OpGroupNonUniformUMax, magnitude);
    all = tests.both(all, tests.compare(comparison, magnitude, type, kFloatInfinity));
  }
  return all;
}

uint32_t FloatRules::emit_looks_faulty(uint32_t value, uint32_t position) {
  const Scalar type = tests.layout.scalar_of(value, position);
  const bool is_matrix = tests.layout.is_cooperative_value(value);
  if (is_matrix && !is_subgroup_matrix(analysis_, analysis_.type_of(value))) return 0;
  if (is_float(type))
    return tests.compare_scalar(faulty_comparison_, value, position, kFloatInfinity);
  if ((type != Scalar::kU32 && type != Scalar::kI32) || is_matrix) return 0;
  // The integer may hold packed floats. These are the exponents of two halves, and the upper one
  // lies within the exponent of a float.
  uint32_t any = 0;
  for (const uint32_t exponent : {0x7C00U, 0x7C000000U}) {
    const uint32_t mask = code_.constant(exponent);
    const uint32_t masked = code_.uint_op(spv::OpBitwiseAnd, {tests.bits(value, position), mask});
    any = tests.either(any, code_.bool_op(spv::OpIEqual, {masked, mask}));
  }
  return any;
}

bool FloatRules::spreads_marks(const Operation& operation) const {
  const uint32_t count = tests.layout.count_of_value(operation.result);
  return count > 1 && has_float_result(operation) &&
         (operation.mixes_scalars() ||
          (operation.op == spv::OpBitcast &&
           tests.layout.count_of_value(operation.operands[0]) != count));
}

}  // namespace vkr
