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
  using OriginRules::OriginRules;

  // The stores to buffers and images, and the atomic operations on them.
  std::vector<HarmfulUse> harmful_uses() const override;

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
  // Emits a test of whether a 32-bit integer holds packed floats of which one is not finite. It
  // returns 0 for other types.
  uint32_t emit_packs_non_finite(uint32_t value, uint32_t position);
  // Whether the result has several floats, and each gets the marks of all operands.
  bool spreads_marks(const Operation& operation) const;
};

}  // namespace vkr
