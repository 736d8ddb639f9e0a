#include "replay/instrument/value_scalars.h"

#include <algorithm>
#include <bit>

namespace vkr {
namespace {

constexpr uint32_t kAllButSignBit = 0x7FFFFFFF;

}  // namespace

uint32_t add_matrix_fold(Instrumenter& code, const spirv::Instruction& type,
                         const std::function<uint32_t(uint32_t, uint32_t, uint32_t)>& step) {
  return code.function(code.uint_type(), {type[1]}, [&](const Words& parameters) {
    const auto pointer = [&](uint32_t to) {
      return code.pointer_type(spv::StorageClassFunction, to);
    };
    const uint32_t copy =
        code.value(spv::OpVariable, pointer(type[1]), {spv::StorageClassFunction});
    const uint32_t word = code.value(spv::OpVariable, pointer(code.uint_type()),
                                     {spv::StorageClassFunction, code.constant(0)});
    code.statement(spv::OpStore, {copy, parameters[0]});
    const uint32_t length =
        code.value(spirv::kCooperativeMatrixLength, code.uint_type(), {type[1]});
    code.loop(code.constant(0), length, code.constant(1), [&](uint32_t index) {
      const uint32_t element = code.value(
          spv::OpLoad, type[2], {code.value(spv::OpAccessChain, pointer(type[2]), {copy, index})});
      code.statement(spv::OpStore, {word, step(code.uint_op(spv::OpLoad, {word}), element, index)});
    });
    return code.uint_op(spv::OpLoad, {word});
  });
}

uint32_t ScalarTests::scalar(uint32_t id, uint32_t position) {
  Words operands{id};
  const uint32_t type = layout.locate(analysis.type_of(id), position, operands);
  return operands.size() == 1 ? id : code.value(spv::OpCompositeExtract, type, operands);
}

uint32_t ScalarTests::bits(uint32_t id, uint32_t position) {
  const uint32_t value = scalar(id, position);
  return layout.scalar_of(id, position) == Scalar::kU32 ? value
                                                        : code.uint_op(spv::OpBitcast, {value});
}

spirv::Instruction ScalarTests::component_type(uint32_t id) const {
  const spirv::Instruction type = type_definition(analysis, id);
  return type.op() == spv::OpTypeVector ? analysis.module.definition(type[2]) : type;
}

uint32_t ScalarTests::compare_integer(spv::Op op, uint32_t id, uint32_t position, uint64_t number) {
  const spirv::Instruction type = component_type(id);
  Words literal{static_cast<uint32_t>(number)};
  if (type[2] > 32) literal.push_back(number >> 32);
  if (type[2] < 32 && type[3] == 0) literal[0] &= (1U << type[2]) - 1;
  return code.bool_op(op, {scalar(id, position), code.constant_of(type[1], literal)});
}

uint32_t ScalarTests::word_of(uint32_t scalar, Scalar type) {
  if (type == Scalar::kF64)
    return code.uint_op(spv::OpCompositeExtract,
                        {code.value(spv::OpBitcast, code.uvec_type(2), {scalar}), 1});
  if (type != Scalar::kF32)
    scalar = code.value(spv::OpFConvert, code.type(spv::OpTypeFloat, {32}), {scalar});
  return code.uint_op(spv::OpBitcast, {scalar});
}

uint32_t ScalarTests::signed_word(uint32_t id, uint32_t position) {
  const Scalar element = layout.scalar_of(id, position);
  const spirv::Instruction type = analysis.module.definition(analysis.type_of(id));
  if (type.op() != spv::OpTypeVector || scalar_bytes(element) != 2)
    return word_of(scalar(id, position), element);
  // A shader that only has 16-bit storage may convert such a vector, but not take it apart.
  const uint32_t single = code.type(spv::OpTypeFloat, {32});
  const uint32_t wide =
      code.value(spv::OpFConvert, code.type(spv::OpTypeVector, {single, type[3]}), {id});
  return word_of(code.value(spv::OpCompositeExtract, single, {wide, position}), Scalar::kF32);
}

uint32_t ScalarTests::magnitude(uint32_t id, uint32_t position) {
  if (layout.is_cooperative_value(id)) return matrix_magnitude(id);
  return code.uint_op(spv::OpBitwiseAnd,
                      {signed_word(id, position), code.constant(kAllButSignBit)});
}

uint32_t ScalarTests::magnitude_of(uint32_t scalar, Scalar type) {
  return code.uint_op(spv::OpBitwiseAnd, {word_of(scalar, type), code.constant(kAllButSignBit)});
}

uint32_t ScalarTests::largest_magnitude(uint32_t id) {
  uint32_t largest = magnitude(id, 0);
  for (uint32_t i = 1; i < layout.count_of_value(id); ++i)
    largest = larger(largest, magnitude(id, i));
  return largest;
}

uint32_t ScalarTests::matrix_magnitude(uint32_t matrix) {
  const uint32_t type = analysis.type_of(matrix);
  const auto keep_larger = [&](uint32_t so_far, uint32_t element, uint32_t) {
    return larger(so_far, magnitude_of(element, layout.scalar_of(matrix)));
  };
  if (!matrix_functions_.contains(type))
    matrix_functions_[type] = add_matrix_fold(code, analysis.module.definition(type), keep_larger);
  code.require(spv::CapabilityGroupNonUniformArithmetic);
  return code.uint_op(spv::OpGroupNonUniformUMax,
                      {code.constant(spv::ScopeSubgroup), spv::GroupOperationReduce,
                       code.uint_op(spv::OpFunctionCall, {matrix_functions_[type], matrix})});
}

uint32_t ScalarTests::compare(spv::Op op, uint32_t magnitude, Scalar type, double limit) {
  const uint32_t word = type == Scalar::kF64 ? std::bit_cast<uint64_t>(limit) >> 32
                                             : std::bit_cast<uint32_t>(static_cast<float>(limit));
  return code.bool_op(op, {magnitude, code.constant(word)});
}

uint32_t ScalarTests::compare_scalar(spv::Op op, uint32_t id, uint32_t position, double limit) {
  return compare(op, magnitude(id, position), layout.scalar_of(id, position), limit);
}

uint32_t ScalarTests::is_negative(uint32_t id, uint32_t position) {
  // A device may flush a denormal to zero, so only the normal numbers and infinity count.
  const bool is_double = layout.scalar_of(id, position) == Scalar::kF64;
  const uint32_t first = is_double ? 0x80100000 : 0x80800000;
  const uint32_t last = is_double ? 0xFFF00000 : 0xFF800000;
  return code.bool_op(spv::OpULessThanEqual, {code.plus(signed_word(id, position), 0 - first),
                                              code.constant(last - first)});
}

uint32_t ScalarTests::join(spv::Op op, uint32_t a, uint32_t b) {
  return a == 0 || b == 0 ? a + b : code.bool_op(op, {a, b});
}

uint32_t ScalarTests::larger(uint32_t a, uint32_t b) {
  if (a == 0 || b == 0 || a == b) return std::max(a, b);
  return code.maximum(a, b);
}

}  // namespace vkr
