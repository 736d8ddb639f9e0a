#include "common/spirv/types.h"

#include <algorithm>
#include <bit>

namespace vkr::spirv {
namespace {

// Sizes saturate at this value instead of wrapping.
constexpr uint64_t kHugeBytes = 1ULL << 48;

uint64_t times(uint64_t a, uint64_t b) { return b != 0 && a > kHugeBytes / b ? kHugeBytes : a * b; }

Scalar integer_scalar(uint32_t width, bool is_signed) {
  if (width < 8 || width > 64 || !std::has_single_bit(width)) return Scalar::kUnknown;
  const Scalar first = is_signed ? Scalar::kI8 : Scalar::kU8;
  return static_cast<Scalar>(static_cast<int>(first) + std::countr_zero(width) - 3);
}

Scalar float_scalar(const Instruction& type) {
  constexpr uint32_t kBFloat16Encoding = 0;
  if (type.size() > 3) return type[3] == kBFloat16Encoding ? Scalar::kBF16 : Scalar::kUnknown;
  if (type[2] == 16) return Scalar::kF16;
  if (type[2] == 32) return Scalar::kF32;
  return type[2] == 64 ? Scalar::kF64 : Scalar::kUnknown;
}

// Evaluates an integer or logical operation of OpSpecConstantOp. `size_bytes` is the size of its
// operands.
std::optional<uint64_t> apply(uint32_t op, uint64_t a, uint64_t b, uint32_t size_bytes) {
  const int64_t sa = sign_extended(a, size_bytes);
  const int64_t sb = sign_extended(b, size_bytes);
  const bool divides = op >= spv::OpUDiv && op <= spv::OpSMod;
  const bool shifts = op >= spv::OpShiftRightLogical && op <= spv::OpShiftLeftLogical;
  if ((divides && (b == 0 || (sa == INT64_MIN && sb == -1))) || (shifts && b >= 64))
    return std::nullopt;
  // clang-format off
  switch (op) {
    case spv::OpUConvert: return a;
    case spv::OpSConvert: return sa;
    case spv::OpSNegate: return 0 - a;
    case spv::OpNot: return ~a;
    case spv::OpLogicalNot: return a == 0;
    case spv::OpIAdd: return a + b;
    case spv::OpISub: return a - b;
    case spv::OpIMul: return a * b;
    case spv::OpUDiv: return a / b;
    case spv::OpSDiv: return sa / sb;
    case spv::OpUMod: return a % b;
    case spv::OpSRem: return sa % sb;
    case spv::OpSMod: return sa % sb != 0 && (sa < 0) != (sb < 0) ? sa % sb + sb : sa % sb;
    case spv::OpShiftRightLogical: return a >> b;
    case spv::OpShiftRightArithmetic: return sa >> b;
    case spv::OpShiftLeftLogical: return a << b;
    case spv::OpBitwiseOr: case spv::OpLogicalOr: return a | b;
    case spv::OpBitwiseAnd: case spv::OpLogicalAnd: return a & b;
    case spv::OpBitwiseXor: return a ^ b;
    case spv::OpIEqual: case spv::OpLogicalEqual: return a == b;
    case spv::OpINotEqual: case spv::OpLogicalNotEqual: return a != b;
    case spv::OpULessThan: return a < b;
    case spv::OpULessThanEqual: return a <= b;
    case spv::OpUGreaterThan: return a > b;
    case spv::OpUGreaterThanEqual: return a >= b;
    case spv::OpSLessThan: return sa < sb;
    case spv::OpSLessThanEqual: return sa <= sb;
    case spv::OpSGreaterThan: return sa > sb;
    case spv::OpSGreaterThanEqual: return sa >= sb;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

MatrixStride::MatrixStride(const Module& module, uint32_t structure, uint32_t member)
    : bytes(module.decoration(structure, spv::DecorationMatrixStride, member).value_or(0)),
      row_major(module.decoration(structure, spv::DecorationRowMajor, member).has_value()) {}

Types::Types(const Module& module, const Specialization& specialization) {
  for (const Instruction& instruction : module.instructions()) {
    const uint32_t op = instruction.op();
    if (op == spv::OpFunction) break;
    if (op >= spv::OpTypeVoid && op <= spv::OpTypePointer) add_type(module, instruction);
    if (op >= spv::OpConstantTrue && op <= spv::OpSpecConstantOp)
      add_constant(module, instruction, specialization);
  }
}

void Types::add_type(const Module& module, const Instruction& type) {
  const uint32_t id = type[1];
  Type result;
  switch (type.op()) {
    case spv::OpTypeBool:
      result = {Scalar::kBool, 4};
      break;
    case spv::OpTypeInt:
      result = {integer_scalar(type[2], type[3] != 0), type[2] / 8};
      break;
    case spv::OpTypeFloat:
      result = {float_scalar(type), type[2] / 8};
      break;
    case spv::OpTypePointer:
      result = {Scalar::kU64, 8};
      break;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix:
      result = {scalar(type[2]), times(size_bytes(type[2]), type[3])};
      break;
    case spv::OpTypeRuntimeArray:
      result = {scalar(type[2]), 0};
      break;
    case spv::OpTypeArray: {
      const uint64_t length = value(type[3]).value_or(0);
      const auto stride = module.decoration(id, spv::DecorationArrayStride);
      const uint64_t element_bytes = size_bytes(type[2]);
      result.scalar = scalar(type[2]);
      if (length > 0)
        result.size_bytes = times(stride ? *stride : element_bytes, length - 1) + element_bytes;
      break;
    }
    case spv::OpTypeStruct:
      for (uint32_t member = 0; member + 2 < type.size(); ++member) {
        const uint32_t part = type[member + 2];
        const auto offset = module.decoration(id, spv::DecorationOffset, member);
        const uint64_t end = (offset ? *offset : result.size_bytes) + size_bytes(part) +
                             padding_bytes(module, part, {module, id, member});
        result.size_bytes = std::min(std::max(result.size_bytes, end), kHugeBytes);
        result.scalar =
            member == 0 || result.scalar == scalar(part) ? scalar(part) : Scalar::kUnknown;
      }
      break;
    default:
      break;
  }
  types_[id] = result;
}

void Types::add_constant(const Module& module, const Instruction& constant,
                         const Specialization& specialization) {
  std::optional<uint64_t> bits;
  const uint32_t op = constant.op();
  if (op == spv::OpConstantTrue || op == spv::OpSpecConstantTrue) bits = 1;
  if (op == spv::OpConstantFalse || op == spv::OpSpecConstantFalse || op == spv::OpConstantNull)
    bits = 0;
  if (op == spv::OpConstant || op == spv::OpSpecConstant)
    bits = uint64_t{constant[4]} << 32 | constant[3];
  if (op == spv::OpSpecConstantOp) bits = evaluate(module, constant);
  if (const auto spec_id = module.decoration(constant[2], spv::DecorationSpecId))
    if (const auto given = specialization.find(*spec_id); given != specialization.end())
      bits = bits_of(given->second);
  if (!bits) return;
  const Scalar type = scalar(constant[1]);
  values_[constant[2]] = type == Scalar::kBool
                             ? static_cast<uint64_t>(*bits != 0)
                             : *bits & UINT64_MAX >> (64 - 8 * scalar_bytes(type));
}

std::optional<uint64_t> Types::evaluate(const Module& module, const Instruction& operation) const {
  const uint32_t op = operation[3];
  if (op == spv::OpCompositeExtract) {
    const Instruction composite = module.definition(operation[4]);
    const bool plain = composite.op() == spv::OpSpecConstantComposite ||
                       composite.op() == spv::OpConstantComposite;
    return plain && operation.size() == 6 ? value(composite[size_t{3} + operation[5]])
                                          : std::nullopt;
  }
  const auto a = value(operation[4]);
  if (!a) return std::nullopt;
  if (op == spv::OpSelect) return value(operation[*a != 0 ? 5 : 6]);
  const auto b = operation.size() > 5 ? value(operation[5]) : 0;
  if (!b) return std::nullopt;
  return apply(op, *a, *b, scalar_bytes(scalar(module.definition(operation[4]).result_type())));
}

std::optional<uint64_t> Types::value(uint32_t id) const {
  const auto found = values_.find(id);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

Scalar Types::scalar(uint32_t type) const {
  const auto found = types_.find(type);
  return found != types_.end() ? found->second.scalar : Scalar::kUnknown;
}

uint64_t Types::padding_bytes(const Module& module, uint32_t type,
                              const MatrixStride& matrix) const {
  constexpr int kMaxDimensions = 64;
  if (matrix.bytes == 0) return 0;
  for (int i = 0; i < kMaxDimensions && module.definition(type).op() == spv::OpTypeArray; ++i)
    type = module.definition(type)[2];
  const Instruction columns = module.definition(type);
  if (columns.op() != spv::OpTypeMatrix) return 0;
  const uint64_t lines = matrix.row_major ? module.definition(columns[2])[3] : columns[3];
  const uint64_t line_bytes = size_bytes(type) / std::max<uint64_t>(lines, 1);
  return lines > 0 && matrix.bytes > line_bytes ? times(lines - 1, matrix.bytes - line_bytes) : 0;
}

uint64_t Types::size_bytes(uint32_t type) const {
  const auto found = types_.find(type);
  return found != types_.end() ? found->second.size_bytes : 0;
}

}  // namespace vkr::spirv
