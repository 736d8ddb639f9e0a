// `nan`: operands that are not NaN give a NaN, and it reaches the output.
#include "replay/check/sanitize/arithmetic/check.h"
#include "replay/check/sanitize/arithmetic/float_rules.h"

namespace vkr {
namespace {

class NanRules : public FloatRules {
 public:
  NanRules(Instrumenter& code, const Analysis& analysis)
      : FloatRules(code, analysis, spv::OpUGreaterThan) {}

  bool is_origin(const Operation& operation) const override {
    if (!has_float_result(operation)) return false;
    // A sum or a product with an ordinary constant is NaN only if the other operand is.
    if (operation.is(
            {spv::OpFAdd, spv::OpFSub, spv::OpFMul, spv::OpFDiv, spv::OpVectorTimesScalar}))
      return !is_ordinary_constant(operation.operands[0]) &&
             !is_ordinary_constant(operation.operands[1]);
    return is_arithmetic(operation) || operation.is({spv::OpFMod, spv::OpFRem}) ||
           operation.is_function({GLSLstd450Sqrt, GLSLstd450Sin, GLSLstd450Cos, GLSLstd450Asin,
                                  GLSLstd450Acos, GLSLstd450Acosh, GLSLstd450Tanh,
                                  GLSLstd450Fract});
  }

  // The conversion of a NaN to an integer is a fault of the kind `division`.
  bool passes_marks(const Operation& operation) const override {
    return !operation.is({spv::OpConvertFToS, spv::OpConvertFToU}) &&
           !operation.is_function({GLSLstd450Step, GLSLstd450PackSnorm4x8, GLSLstd450PackUnorm4x8,
                                   GLSLstd450PackSnorm2x16, GLSLstd450PackUnorm2x16});
  }

  Finding describe(const Operation& origin, const HarmfulUse& use) const override {
    Finding finding{FindingKind::kNan, strf("{} {}, and it reaches {}", origin.text(),
                                            origin.function == GLSLstd450Pow
                                                ? "has an undefined result, which can be a NaN"
                                                : "makes a NaN from operands that are not NaN",
                                            use.text)};
    finding.subject = use.subject;
    return finding;
  }

  uint32_t emit_starts(const Operation& origin, uint32_t position) override {
    return tests.both(tests.either(emit_is_nan(origin.result, position),
                                   emit_is_outside_domain(origin, position)),
                      emit_all_operands(origin, position, spv::OpULessThanEqual));
  }

  uint32_t emit_inherited(const Operation& operation, uint32_t position, Words marks) override {
    const uint32_t mark = largest_mark(marks);
    const bool may_drop = spreads_marks(operation) || operation.picks_an_operand() ||
                          operation.is_function({GLSLstd450FSign, GLSLstd450SmoothStep});
    return may_drop && has_float_result(operation)
               ? keep_if(emit_is_nan(operation.result, position), mark)
               : mark;
  }

 private:
  bool is_ordinary_constant(uint32_t id) const {
    const std::optional<double> value = constant_value(id);
    return value && std::isnormal(*value);
  }

  uint32_t emit_is_nan(uint32_t value, uint32_t position) {
    return tests.compare_scalar(spv::OpUGreaterThan, value, position, kFloatInfinity);
  }

  // A driver may turn x / x into 1, or pow(x, 2) into a product. So these are also judged by their
  // operands. It returns 0 for other instructions.
  uint32_t emit_is_outside_domain(const Operation& origin, uint32_t position) {
    const Words& operands = origin.operands;
    if (tests.layout.is_cooperative_value(origin.result)) return 0;
    if (origin.is_function(
            {GLSLstd450Sqrt, GLSLstd450InverseSqrt, GLSLstd450Log, GLSLstd450Log2, GLSLstd450Pow}))
      return tests.is_negative(operands[0], position);
    if (origin.is_function({GLSLstd450Asin, GLSLstd450Acos, GLSLstd450Atanh}))
      return tests.compare_scalar(spv::OpUGreaterThan, operands[0], position, 1);
    if (origin.op != spv::OpFDiv) return 0;
    return tests.both(tests.compare_scalar(spv::OpIEqual, operands[0], position, 0),
                      tests.compare_scalar(spv::OpIEqual, operands[1], position, 0));
  }
};

}  // namespace

std::unique_ptr<OriginRules> nan_rules(Instrumenter& instrumenter, const Analysis& analysis) {
  return std::make_unique<NanRules>(instrumenter, analysis);
}

}  // namespace vkr
