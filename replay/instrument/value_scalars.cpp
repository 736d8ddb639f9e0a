#include "replay/instrument/value_scalars.h"

#include <algorithm>
#include <bit>

namespace vkr {
namespace {

constexpr uint32_t kAllButSignBit = 0x7FFFFFFF;

}  // namespace

uint32_t ScalarTests::scalar(uint32_t id, uint32_t position) {
  Words operands{id};
  const uint32_t type = layout.locate(analysis_.type_of(id), position, operands);
  return operands.size() == 1 ? id : code_.value(spv::OpCompositeExtract, type, operands);
}

uint32_t ScalarTests::bits(uint32_t id, uint32_t position) {
  const uint32_t value = scalar(id, position);
  return layout.scalar_of(id, position) == Scalar::kU32 ? value
                                                        : code_.uint_op(spv::OpBitcast, {value});
}

uint32_t ScalarTests::word_of(uint32_t scalar, Scalar type) {
  if (type == Scalar::kF64)
    return code_.uint_op(spv::OpCompositeExtract,
                         {code_.value(spv::OpBitcast, code_.uvec_type(2), {scalar}), 1});
  if (type != Scalar::kF32)
    scalar = code_.value(spv::OpFConvert, code_.type(spv::OpTypeFloat, {32}), {scalar});
  return code_.uint_op(spv::OpBitcast, {scalar});
}

uint32_t ScalarTests::signed_word(uint32_t id, uint32_t position) {
  const Scalar element = layout.scalar_of(id, position);
  const spirv::Instruction type = analysis_.module.definition(analysis_.type_of(id));
  if (type.op() != spv::OpTypeVector || scalar_bytes(element) != 2)
    return word_of(scalar(id, position), element);
  // A shader that only has 16-bit storage may convert such a vector, but not take it apart.
  const uint32_t single = code_.type(spv::OpTypeFloat, {32});
  const uint32_t wide =
      code_.value(spv::OpFConvert, code_.type(spv::OpTypeVector, {single, type[3]}), {id});
  return word_of(code_.value(spv::OpCompositeExtract, single, {wide, position}), Scalar::kF32);
}

uint32_t ScalarTests::magnitude(uint32_t id, uint32_t position) {
  if (layout.is_cooperative_value(id)) return matrix_magnitude(id);
  return code_.uint_op(spv::OpBitwiseAnd,
                       {signed_word(id, position), code_.constant(kAllButSignBit)});
}

uint32_t ScalarTests::magnitude_of(uint32_t scalar, Scalar type) {
  return code_.uint_op(spv::OpBitwiseAnd, {word_of(scalar, type), code_.constant(kAllButSignBit)});
}

uint32_t ScalarTests::largest_magnitude(uint32_t id) {
  uint32_t largest = magnitude(id, 0);
  for (uint32_t i = 1; i < layout.count_of_value(id); ++i)
    largest = larger(largest, magnitude(id, i));
  return largest;
}

uint32_t ScalarTests::matrix_magnitude(uint32_t matrix) {
  const uint32_t type = analysis_.type_of(matrix);
  const uint32_t element_type = analysis_.module.definition(type)[2];
  const auto find_largest = [&](const Words& parameters) {
    const auto local = [&](uint32_t to) {
      return code_.pointer_type(spv::StorageClassFunction, to);
    };
    const uint32_t copy = code_.value(spv::OpVariable, local(type), {spv::StorageClassFunction});
    code_.statement(spv::OpStore, {copy, parameters[0]});
    const uint32_t length = code_.value(spirv::kCooperativeMatrixLength, code_.uint_type(), {type});
    const uint32_t before = code_.new_id();
    const uint32_t loop = code_.new_id();
    const uint32_t after = code_.new_id();
    const uint32_t next = code_.new_id();
    const uint32_t largest = code_.new_id();
    for (const uint32_t label : {before, loop}) {
      code_.statement(spv::OpBranch, {label});
      code_.statement(spv::OpLabel, {label});
    }
    const uint32_t index = code_.uint_op(spv::OpPhi, {code_.constant(0), before, next, loop});
    const uint32_t so_far = code_.uint_op(spv::OpPhi, {code_.constant(0), before, largest, loop});
    const uint32_t element =
        code_.value(spv::OpLoad, element_type,
                    {code_.value(spv::OpAccessChain, local(element_type), {copy, index})});
    const uint32_t own = magnitude_of(element, layout.scalar_of(matrix));
    code_.statement(spv::OpCopyObject, {code_.uint_type(), largest, larger(so_far, own)});
    code_.statement(spv::OpIAdd, {code_.uint_type(), next, index, code_.constant(1)});
    const uint32_t goes_on = code_.bool_op(spv::OpULessThan, {next, length});
    code_.statement(spv::OpLoopMerge, {after, loop, spv::LoopControlMaskNone});
    code_.statement(spv::OpBranchConditional, {goes_on, loop, after});
    code_.statement(spv::OpLabel, {after});
    return largest;
  };
  if (!matrix_functions_.contains(type))
    matrix_functions_[type] = code_.function(code_.uint_type(), {type}, find_largest);
  code_.require(spv::CapabilityGroupNonUniformArithmetic);
  return code_.uint_op(spv::OpGroupNonUniformUMax,
                       {code_.constant(spv::ScopeSubgroup), spv::GroupOperationReduce,
                        code_.uint_op(spv::OpFunctionCall, {matrix_functions_[type], matrix})});
}

uint32_t ScalarTests::compare(spv::Op op, uint32_t magnitude, Scalar type, double limit) {
  const uint32_t word = type == Scalar::kF64 ? std::bit_cast<uint64_t>(limit) >> 32
                                             : std::bit_cast<uint32_t>(static_cast<float>(limit));
  return code_.bool_op(op, {magnitude, code_.constant(word)});
}

uint32_t ScalarTests::compare_scalar(spv::Op op, uint32_t id, uint32_t position, double limit) {
  return compare(op, magnitude(id, position), layout.scalar_of(id, position), limit);
}

uint32_t ScalarTests::is_negative(uint32_t id, uint32_t position) {
  // A device may flush a denormal to zero, so only the normal numbers and infinity count.
  const bool is_double = layout.scalar_of(id, position) == Scalar::kF64;
  const uint32_t first = is_double ? 0x80100000 : 0x80800000;
  const uint32_t last = is_double ? 0xFFF00000 : 0xFF800000;
  return code_.bool_op(spv::OpULessThanEqual, {code_.plus(signed_word(id, position), 0 - first),
                                               code_.constant(last - first)});
}

uint32_t ScalarTests::join(spv::Op op, uint32_t a, uint32_t b) {
  return a == 0 || b == 0 ? a + b : code_.bool_op(op, {a, b});
}

uint32_t ScalarTests::larger(uint32_t a, uint32_t b) {
  if (a == 0 || b == 0 || a == b) return std::max(a, b);
  return code_.maximum(a, b);
}

}  // namespace vkr
