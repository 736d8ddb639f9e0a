#include "replay/check/sanitize/arithmetic/precision.h"

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "replay/check/sanitize/arithmetic/float_rules.h"

namespace vkr {
namespace {

struct PrecisionLimits {
  double exponent;   // The exp() of a larger value nears the end of the type's range.
  double angle;      // Beyond it, neighbouring values are two radians apart.
  double square;     // The square of a larger value overflows.
  double absorbing;  // Adding 1 to the square of a larger value changes nothing.
  // A division is accurate only for divisors between these two.
  double least_normal;
  double divisor;
};
constexpr PrecisionLimits kSingleLimits{88, 0x1p24, 0x1p64, 0x1p12, 0x1p-126, 0x1p126};
constexpr PrecisionLimits kHalfLimits{11, 0x1p11, 0x1p8, 0x1p6, 0x1p-14, 0x1p14};
// A device may take the reciprocal of a huge divisor for zero. That is harmless if the quotient is
// below this, as in a sigmoid.
constexpr double kNegligibleQuotient = 0x1p-7;

// Whether the magnitude is above `low`, and at most `high`. It is false for a NaN.
uint32_t emit_within(ScalarTests& tests, uint32_t id, uint32_t position, double low,
                     double high = kFloatInfinity) {
  return tests.both(tests.compare_scalar(spv::OpUGreaterThan, id, position, low),
                    tests.compare_scalar(spv::OpULessThanEqual, id, position, high));
}

uint32_t emit_is_zero(ScalarTests& tests, uint32_t id, uint32_t position) {
  return tests.compare_scalar(spv::OpIEqual, id, position, 0);
}

class PrecisionRules {
 public:
  PrecisionRules(const Analysis& analysis, size_t place)
      : analysis_(analysis),
        operation_(analysis, place),
        type_(analysis.layout.scalar_of(operation_.result)),
        is_relaxed_(
            type_ == Scalar::kF32 &&
            analysis.module.decoration(operation_.result, spv::DecorationRelaxedPrecision)) {}

  std::vector<undefined::GivenOrigin> find() {
    if (operation_.operands.empty() || analysis_.layout.is_cooperative_value(operation_.result))
      return {};
    add_undefined_ranges();
    // Vulkan gives no formulas for the other types.
    if (type_ == Scalar::kF32 || type_ == Scalar::kF16) {
      add_large_arguments();
      add_divisors();
    }
    return std::move(origins_);
  }

 private:
  void add(const std::string& what, undefined::EmitCondition condition) {
    const std::string message = strf("{} {}", operation_.text(), what);
    origins_.push_back(
        {{FindingKind::kPrecision, message, message, false, "the result"}, std::move(condition)});
  }

  void add_if_operands(const std::string& what, spv::Op comparison, size_t first, size_t second) {
    add(what, [comparison, a = operation_.operands[first], b = operation_.operands[second]](
                  ScalarTests& tests, uint32_t i) {
      return tests.code.bool_op(comparison, {tests.scalar(a, i), tests.scalar(b, i)});
    });
  }

  // The kind `nan` has the arguments that are outside a function's mathematical domain.
  void add_undefined_ranges() {
    const uint32_t a = operation_.operands.front();
    const uint32_t b = operation_.operands.back();
    const char* crossed = "is undefined with a minimum above its maximum";
    switch (operation_.function) {
      case GLSLstd450Atan2:
        return add("is undefined if both arguments are 0", [a, b](ScalarTests& tests, uint32_t i) {
          return tests.both(emit_is_zero(tests, a, i), emit_is_zero(tests, b, i));
        });
      case GLSLstd450Pow:
        return add("is undefined with the base 0 and an exponent of 0 or less",
                   [a, b](ScalarTests& tests, uint32_t i) {
                     return tests.both(
                         emit_is_zero(tests, a, i),
                         tests.either(emit_is_zero(tests, b, i), tests.is_negative(b, i)));
                   });
      case GLSLstd450Acosh:
        return add("is undefined below 1", [a](ScalarTests& tests, uint32_t i) {
          return tests.either(tests.is_negative(a, i),
                              tests.compare_scalar(spv::OpULessThan, a, i, 1));
        });
      case GLSLstd450Normalize:
        return add("is undefined for a vector of zeros", [a](ScalarTests& tests, uint32_t) {
          return tests.compare(spv::OpIEqual, tests.largest_magnitude(a), tests.layout.scalar_of(a),
                               0);
        });
      // Reversed edges are common, and Vulkan's formula gives them a result.
      case GLSLstd450SmoothStep:
        return add_if_operands("is undefined with equal edges", spv::OpFOrdEqual, 0, 1);
      case GLSLstd450FClamp:
      case GLSLstd450NClamp:
        return add_if_operands(crossed, spv::OpFOrdGreaterThan, 1, 2);
      case GLSLstd450UClamp:
        return add_if_operands(crossed, spv::OpUGreaterThan, 1, 2);
      case GLSLstd450SClamp:
        return add_if_operands(crossed, spv::OpSGreaterThan, 1, 2);
      default:
        return;
    }
  }

  void add_beyond(double limit, const char* effect) {
    add(strf("gets an argument beyond {} in magnitude{}, for which Vulkan allows {}",
             limit_text(limit), precision_text(), effect),
        [limit, x = operation_.operands[0]](ScalarTests& tests, uint32_t i) {
          return emit_within(tests, x, i, limit);
        });
  }

  void add_large_arguments() {
    const PrecisionLimits& limits =
        type_ == Scalar::kF16 || is_relaxed_ ? kHalfLimits : kSingleLimits;
    if (operation_.function == GLSLstd450Tanh) add_beyond(limits.exponent, "a NaN");
    if (operation_.is_function({GLSLstd450Sin, GLSLstd450Cos, GLSLstd450Tan}))
      add_beyond(limits.angle, "any result");
    if (operation_.is_function({GLSLstd450Asinh, GLSLstd450Acosh}))
      add_beyond(limits.square, "an infinity");
    if (operation_.function == GLSLstd450Asinh)
      add(strf("gets an argument below -{}{}, for which Vulkan allows a NaN",
               limit_text(limits.absorbing), precision_text()),
          [&limits, x = operation_.operands[0]](ScalarTests& tests, uint32_t i) {
            return tests.both(tests.is_negative(x, i),
                              emit_within(tests, x, i, limits.absorbing, limits.square));
          });
  }

  void add_divisors() {
    const PrecisionLimits& limits = type_ == Scalar::kF16 ? kHalfLimits : kSingleLimits;
    const uint32_t divisor = operation_.operands.back();
    const double known = std::abs(
        analysis_.types.value(divisor) ? scalar_value(type_, *analysis_.types.value(divisor)) : 0);
    if ((operation_.op != spv::OpFDiv && operation_.function != GLSLstd450InverseSqrt) ||
        (known >= limits.least_normal && known <= limits.divisor))
      return;
    const char* in_half = type_ == Scalar::kF16 ? " in half precision" : "";
    if (!preserves_denormals())
      add(strf("gets a denormal {}{}, which a device may take for 0",
               operation_.op == spv::OpFDiv ? "divisor" : "argument", in_half),
          [&limits, divisor](ScalarTests& tests, uint32_t i) {
            return tests.both(
                tests.compare_scalar(spv::OpINotEqual, divisor, i, 0),
                tests.compare_scalar(spv::OpULessThan, divisor, i, limits.least_normal));
          });
    if (operation_.op == spv::OpFDiv)
      add(strf("gets a divisor beyond {} in magnitude{}, for which Vulkan allows any result",
               limit_text(limits.divisor), in_half),
          [&limits, dividend = operation_.operands[0], divisor](ScalarTests& tests, uint32_t i) {
            return tests.both(
                tests.both(emit_within(tests, divisor, i, limits.divisor),
                           tests.compare_scalar(spv::OpULessThan, divisor, i, kFloatInfinity)),
                emit_within(tests, dividend, i, kNegligibleQuotient * limits.divisor));
          });
  }

  bool preserves_denormals() const {
    const std::pair<uint32_t, uint32_t> mode(spv::ExecutionModeDenormPreserve,
                                             8 * scalar_bytes(type_));
    return std::ranges::count(analysis_.shader.interface.float_modes, mode) > 0;
  }

  const char* precision_text() const {
    if (is_relaxed_) return " at mediump";
    return type_ == Scalar::kF16 ? " in half precision" : "";
  }

  static std::string limit_text(double limit) {
    return limit < 0x1p16 ? strf("{}", std::lround(limit)) : strf("2^{}", std::ilogb(limit));
  }

  const Analysis& analysis_;
  const Operation operation_;
  const Scalar type_;
  const bool is_relaxed_;
  std::vector<undefined::GivenOrigin> origins_;
};

}  // namespace

std::vector<undefined::GivenOrigin> precision_origins(const Analysis& analysis, size_t place) {
  const spirv::Instruction& one = analysis.at(place);
  if (one.op() != spv::OpFDiv && analysis.module.glsl_function(one) == 0) return {};
  return PrecisionRules(analysis, place).find();
}

}  // namespace vkr
