// What the checks for overflow and for NaNs share: both follow a float to the shader's output.
#pragma once

#include <cmath>
#include <limits>

#include "replay/check/sanitize/arithmetic/origin_rules.h"

namespace vkr {

constexpr double kFloatInfinity = std::numeric_limits<double>::infinity();

// Whether the type is a cooperative matrix whose elements ScalarTests can examine.
bool is_subgroup_matrix(const Analysis& analysis, uint32_t type);

class FloatRules : public OriginRules {
 public:
  // A float looks faulty if `comparison` holds between its magnitude and that of infinity.
  FloatRules(Instrumenter& code, const Analysis& analysis, spv::Op comparison)
      : OriginRules(code, analysis), faulty_comparison_(comparison) {}

  // The stores to buffers and images, and the atomic operations on them.
  std::vector<HarmfulUse> harmful_uses() const override;
  uint32_t emit_looks_faulty(uint32_t value, uint32_t position) override;

 protected:
  // Whether the result is of a float type that can be examined.
  bool has_float_result(const Operation& operation) const;
  // The value of a float, if it is a scalar constant.
  std::optional<double> constant_value(uint32_t id) const;
  // Whether it is arithmetic that can give a result beyond the range of its operands.
  static bool is_arithmetic(const Operation& operation);
  // Emits a comparison with infinity of each float that this scalar of the result is computed
  // from. The result is true if all of them pass.
  uint32_t emit_all_operands(const Operation& operation, uint32_t position, spv::Op comparison);
  // Whether the result has several floats, and each gets the marks of all operands.
  bool spreads_marks(const Operation& operation) const;

 private:
  spv::Op faulty_comparison_;
};

}  // namespace vkr
