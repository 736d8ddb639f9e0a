// `overflow`: finite operands give an infinite result, and the output depends on that result.
#include "replay/check/sanitize/arithmetic/check.h"
#include "replay/check/sanitize/arithmetic/float_rules.h"

namespace vkr {
namespace {

constexpr double kLargestHalf = 65504;
// The smallest values that round to infinity in half precision, and that are past single precision.
constexpr double kPastHalf = 65520;
constexpr double kPastSingle = 0x1p128;

class OverflowRules : public FloatRules {
 public:
  OverflowRules(Instrumenter& code, const Analysis& analysis)
      : FloatRules(code, analysis, spv::OpUGreaterThanEqual) {}

  bool is_origin(const Operation& operation) const override {
    if (packs_halves(operation)) return true;
    if (!has_float_result(operation)) return false;
    const Scalar from = tests.layout.scalar_of(operation.operands[0]);
    if (operation.op == spv::OpFConvert)
      return is_float(from) && (is_half(operation) ? from != Scalar::kF16 : from == Scalar::kF64);
    if (converts_integer(operation))
      return is_half(operation) && (scalar_bytes(from) >= 4 || from == Scalar::kU16) &&
             !tests.layout.is_cooperative_value(operation.result);
    return is_arithmetic(operation) || is_exponential(operation) ||
           operation.op == spv::OpQuantizeToF16 ||
           operation.is_function({GLSLstd450Ldexp, GLSLstd450Length, GLSLstd450Degrees});
  }

  // An exponential, or a function at its pole, is so large that its reciprocal is rightly zero.
  bool is_severe(const Operation& origin) const override {
    return !is_exponential(origin) && origin.op != spv::OpFDiv &&
           !origin.is_function({GLSLstd450Log, GLSLstd450Log2, GLSLstd450InverseSqrt});
  }

  bool passes_marks(const Operation&) const override { return true; }

  Finding describe(const Operation& origin, const HarmfulUse& use) const override {
    std::string precision = "single precision";
    if (tests.layout.scalar_of(origin.result) == Scalar::kF64) precision = "double precision";
    if (tests.layout.scalar_of(origin.result) == Scalar::kBF16) precision = "bfloat16";
    if (is_half(origin)) precision = "half precision";
    Finding finding{FindingKind::kOverflow,
                    strf("{} makes a finite value infinite in {}{}", origin.text(), precision,
                         is_relaxed(origin) ? ", which a device may use for mediump" : "")};
    if (origin.result != 0) finding.message += strf(", and {} depends on it", use.text);
    finding.subject = strf("{} on the way to {}", precision, use.subject);
    return finding;
  }

  // A conversion is judged by its operand, because a device may round it to the largest finite
  // value, or leave it out. A result in half precision may be kept in a wider register, so it is
  // compared with the limit of its type.
  uint32_t emit_starts(const Operation& origin, uint32_t position) override {
    if (packs_halves(origin)) {
      const uint32_t value = origin.result != 0 ? origin.operands[0] : origin.instruction[3];
      uint32_t any = 0;
      for (uint32_t i = 0; i < packed_halves(origin, value); ++i)
        any = tests.either(any, emit_finite_from(value, i, kPastHalf));
      return any;
    }
    const uint32_t operand = origin.operands[0];
    if (origin.is({spv::OpFConvert, spv::OpQuantizeToF16}))
      return emit_finite_from(operand, position, is_half(origin) ? kPastHalf : kPastSingle);
    const double limit = is_half(origin) ? kPastHalf : kFloatInfinity;
    uint32_t is_past = 0;
    if (converts_integer(origin))
      is_past = emit_integer_is_past_half(origin, position);
    else if (origin.is_function({GLSLstd450Length, GLSLstd450Distance, GLSLstd450Normalize}))
      is_past = emit_squares_reach(origin, limit);
    else
      is_past = tests.compare_scalar(spv::OpUGreaterThanEqual, origin.result, position, limit);
    // Finite operands give these a NaN only if an infinity was made on the way. For the others, a
    // NaN is the fault `nan`.
    if (!origin.mixes_scalars() && origin.op != spirv::kCooperativeMatrixMulAdd &&
        !origin.is_subgroup_arithmetic() && !converts_integer(origin))
      is_past = tests.both(is_past, tests.compare_scalar(spv::OpULessThanEqual, origin.result,
                                                         position, kFloatInfinity));
    return tests.both(is_past, emit_all_operands(origin, position, spv::OpULessThan));
  }

  uint32_t emit_inherited(const Operation& operation, uint32_t position, Words marks) override {
    if (operation.picks_an_operand() && has_float_result(operation))
      keep_picked(operation, position, spv::OpFOrdEqual, marks);
    if (operation.op == spv::OpFDiv || operation.function == GLSLstd450InverseSqrt)
      marks.back() = emit_after_reciprocal(marks.back());
    if (operation.is_function({GLSLstd450Exp, GLSLstd450Exp2}))
      return emit_after_exponential(operation.operands[0], position, marks[0]);
    // These give the same result for infinity as for any large value.
    if (operation.is_function({GLSLstd450Tanh, GLSLstd450Atan, GLSLstd450FSign, GLSLstd450Step,
                               GLSLstd450SmoothStep}))
      marks.back() = keep_if(emit_is_small(operation.operands.back(), position), marks.back());
    if (operation.function >= GLSLstd450PackSnorm4x8 &&
        operation.function <= GLSLstd450PackUnorm2x16)
      return keep_if(emit_all_are_small(operation.operands[0]), marks[0]);
    const uint32_t mark = largest_mark(marks);
    if (!spreads_marks(operation)) return mark;
    // If some of the scalars are infinite, the mark belongs to those.
    return keep_if(
        tests.either(emit_all_are_small(operation.result),
                     code_.bool_op(spv::OpLogicalNot, {emit_is_small(operation.result, position)})),
        mark);
  }

 private:
  static bool is_exponential(const Operation& operation) {
    return operation.is_function({GLSLstd450Exp, GLSLstd450Exp2, GLSLstd450Sinh, GLSLstd450Cosh});
  }

  static bool converts_integer(const Operation& operation) {
    return operation.is({spv::OpConvertSToF, spv::OpConvertUToF});
  }

  // The number of halves in a texel of the image that is stored to, by its declared format.
  uint32_t halves_in_texel(const Operation& store) const {
    const uint32_t format = analysis_.module.definition(analysis_.type_of(store.instruction[1]))[8];
    if (format == spv::ImageFormatRgba16f) return 4;
    if (format == spv::ImageFormatRg16f) return 2;
    return format == spv::ImageFormatR16f ? 1 : 0;
  }

  bool packs_halves(const Operation& operation) const {
    return operation.function == GLSLstd450PackHalf2x16 ||
           (operation.op == spv::OpImageWrite && halves_in_texel(operation) > 0);
  }

  uint32_t packed_halves(const Operation& operation, uint32_t value) const {
    return std::min(operation.result != 0 ? 2 : halves_in_texel(operation),
                    tests.layout.count_of_value(value));
  }

  bool is_relaxed(const Operation& operation) const {
    return tests.layout.scalar_of(operation.result) == Scalar::kF32 &&
           analysis_.module.decoration(operation.result, spv::DecorationRelaxedPrecision);
  }

  bool is_half(const Operation& operation) const {
    return packs_halves(operation) || operation.op == spv::OpQuantizeToF16 ||
           tests.layout.scalar_of(operation.result) == Scalar::kF16 || is_relaxed(operation);
  }

  // Whether the scalar is finite, and at least as large as `limit`.
  uint32_t emit_finite_from(uint32_t value, uint32_t position, double limit) {
    const uint32_t magnitude = tests.magnitude(value, position);
    const Scalar type = tests.layout.scalar_of(value);
    return tests.both(tests.compare(spv::OpUGreaterThanEqual, magnitude, type, limit),
                      tests.compare(spv::OpULessThan, magnitude, type, kFloatInfinity));
  }

  // Whether a marked scalar is no longer the infinity itself, but a wrong value that came of it.
  uint32_t emit_is_small(uint32_t value, uint32_t position) {
    return tests.compare_scalar(spv::OpULessThan, value, position, kLargestHalf);
  }

  uint32_t emit_all_are_small(uint32_t value) {
    return tests.compare(spv::OpULessThan, tests.largest_magnitude(value),
                         tests.layout.scalar_of(value), kLargestHalf);
  }

  uint32_t emit_integer_is_past_half(const Operation& conversion, uint32_t position) {
    const uint32_t single = code_.value(conversion.op, code_.type(spv::OpTypeFloat, {32}),
                                        {tests.scalar(conversion.operands[0], position)});
    return tests.compare(spv::OpUGreaterThanEqual, tests.magnitude_of(single, Scalar::kF32),
                         Scalar::kF32, kPastHalf);
  }

  // Vulkan lets a device compute a length from the sum of squares, in the operand's precision.
  uint32_t emit_squares_reach(const Operation& origin, double limit) {
    const uint32_t type = analysis_.type_of(origin.operands[0]);
    const spirv::Instruction declared = analysis_.module.definition(type);
    const uint32_t value = origin.function == GLSLstd450Distance
                               ? code_.value(spv::OpFSub, type, origin.operands)
                               : origin.operands[0];
    const uint32_t sum = declared.op() == spv::OpTypeVector
                             ? code_.value(spv::OpDot, declared[2], {value, value})
                             : value;
    const Scalar scalar = analysis_.types.scalar(type);
    return tests.compare(spv::OpUGreaterThanEqual, tests.magnitude_of(sum, scalar), scalar, limit);
  }

  // Only a severe mark survives a reciprocal. For a pool, the host decides that by the origin.
  uint32_t emit_after_reciprocal(uint32_t mark) {
    if (mark == 0) return 0;
    const uint32_t is_pool =
        code_.bool_op(spv::OpULessThanEqual, {mark, code_.constant(kSevereMark | kIntegerPool)});
    return keep_if(is_severe_mark(mark),
                   code_.select(is_pool, code_.plus(mark, kSevereOfPool), mark));
  }

  // The exponential of a large negative value is rightly zero. That of a large positive value would
  // have overflowed anyway.
  uint32_t emit_after_exponential(uint32_t operand, uint32_t position, uint32_t mark) {
    const uint32_t milder =
        keep_if(code_.bool_op(spv::OpLogicalNot, {tests.is_negative(operand, position)}),
                code_.uint_op(spv::OpBitwiseAnd, {mark, code_.constant(kSevereMark - 1)}));
    return code_.select(emit_is_small(operand, position), mark, milder);
  }
};

}  // namespace

std::unique_ptr<OriginRules> overflow_rules(Instrumenter& instrumenter, const Analysis& analysis) {
  return std::make_unique<OverflowRules>(instrumenter, analysis);
}

}  // namespace vkr
