#include "replay/check/sanitize/races/value_hash.h"

#include "replay/instrument/value_scalars.h"

namespace vkr::races {
namespace {

constexpr uint64_t kMaxHashedBytes = 1024;

std::optional<uint32_t> hash_of_numbers(Instrumenter& out, const Analysis& analysis, uint32_t value,
                                        const spirv::Instruction& type) {
  const uint32_t count = type.op() == spv::OpTypeVector ? type[3] : 1;
  const spirv::Instruction declared = count > 1 ? analysis.module.definition(type[2]) : type;
  uint32_t scalar = declared[1];
  const bool is_bool = declared.op() == spv::OpTypeBool;
  const bool is_float = declared.op() == spv::OpTypeFloat;
  if (!is_bool && !is_float && declared.op() != spv::OpTypeInt) return std::nullopt;
  // A shader that can only store small types may do nothing else with them but widen them.
  if (!is_bool && declared[2] < 32) {
    scalar = is_float ? out.type(spv::OpTypeFloat, {32}) : out.uint_type();
    value = out.value(is_float ? spv::OpFConvert : spv::OpUConvert,
                      count > 1 ? out.type(spv::OpTypeVector, {scalar, count}) : scalar, {value});
  }
  uint32_t hash = out.constant(0);
  for (uint32_t i = 0; i < count; ++i) {
    uint32_t word = count > 1 ? out.value(spv::OpCompositeExtract, scalar, {value, i}) : value;
    if (is_bool) {
      word = out.select(word, out.constant(1), out.constant(0));
    } else if (declared[2] == 64) {
      const uint32_t halves = out.value(spv::OpBitcast, out.uvec_type(2), {word});
      word = emit_mix(out, out.uint_op(spv::OpCompositeExtract, {halves, 0}),
                      out.uint_op(spv::OpCompositeExtract, {halves, 1}));
    } else {
      word = out.uint_op(spv::OpBitcast, {word});
    }
    hash = i == 0 ? word : emit_mix(out, hash, word);
  }
  return hash;
}

uint32_t hash_of_matrix(Instrumenter& out, const Analysis& analysis, uint32_t value,
                        const spirv::Instruction& type) {
  const auto mix = [&](uint32_t hash, uint32_t element, uint32_t index) {
    return emit_mix(out, hash, emit_value_hash(out, analysis, element, type[2]).value_or(index));
  };
  return out.uint_op(spv::OpFunctionCall, {add_matrix_fold(out, type, mix), value});
}

}  // namespace

uint32_t emit_mix(Instrumenter& out, uint32_t hash, uint32_t word) {
  // The shift brings the high bits down. Without it, two changes of sign would cancel.
  const uint32_t folded = out.uint_op(
      spv::OpBitwiseXor, {hash, out.uint_op(spv::OpShiftRightLogical, {hash, out.constant(15)})});
  return out.uint_op(spv::OpIAdd, {out.times(folded, 0x9E3779B1), word});
}

std::optional<uint32_t> emit_value_hash(Instrumenter& out, const Analysis& analysis, uint32_t value,
                                        uint32_t type) {
  const spirv::Instruction declared = analysis.module.definition(type);
  const uint32_t op = declared.op();
  if (op == spirv::kTypeCooperativeMatrix) return hash_of_matrix(out, analysis, value, declared);
  if (op != spv::OpTypeStruct && op != spv::OpTypeArray && op != spv::OpTypeMatrix)
    return hash_of_numbers(out, analysis, value, declared);
  if (analysis.types.size_bytes(type) > kMaxHashedBytes) {
    const uint32_t source = analysis.module.definition(value).op();
    if (source == spv::OpConstantNull) return out.constant(0);
    return source == spv::OpConstantComposite ? std::optional(out.constant(value)) : std::nullopt;
  }
  const uint64_t count = op == spv::OpTypeStruct  ? declared.size() - 2
                         : op == spv::OpTypeArray ? analysis.types.value(declared[3]).value_or(0)
                                                  : declared[3];
  // The length that the module declares for a specialization constant may be less than its value.
  if (op == spv::OpTypeArray && analysis.module.definition(declared[3]).op() != spv::OpConstant)
    return std::nullopt;
  uint32_t hash = out.constant(0);
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t part_type = declared[op == spv::OpTypeStruct ? 2 + i : 2];
    const std::optional<uint32_t> part = emit_value_hash(
        out, analysis, out.value(spv::OpCompositeExtract, part_type, {value, i}), part_type);
    if (!part) return std::nullopt;
    hash = emit_mix(out, hash, *part);
  }
  return hash;
}

}  // namespace vkr::races
