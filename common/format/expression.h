// A formula in the push constants and the grid of one dispatch. The program compiles it from a
// description, and the layer evaluates it for each dispatch.
#pragma once

#include <vector>

#include "common/base/scalar.h"
#include "common/format/capture.h"

namespace vkr {

// It computes with doubles. A comparison gives 1 or 0. As a condition, 0 and NaN are false.
class Expression {
 public:
  enum class Op : uint8_t {
    kNumber,
    kPushed,
    kGroups,
    kNegate,
    kCeil,
    kFloor,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kRemainder,
    kPower,  // A power that is not a whole number gives NaN.
    kMin,
    kMax,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kEqual,
    kNotEqual,
    kAnd,
    kOr,
    kSelect,  // Its operands are a condition, the value if that is true, and the other value.
  };

  Expression() = default;  // The number 0.
  static Expression number(double value);
  // The push constant at that byte offset. It is NaN if the application has not pushed it.
  static Expression pushed(uint32_t offset, Scalar type);
  static Expression groups(uint32_t axis);
  static std::vector<Expression> same_grid() { return {groups(0), groups(1), groups(2)}; }
  // Gives a number if the operands are numbers. Throws if the result is nested too deeply.
  static Expression apply(Op op, const std::vector<Expression>& operands);
  static size_t operand_count(Op op);

  double evaluate(const Groups& groups, ByteView pushed) const;
  bool holds(const Groups& groups, ByteView pushed) const;
  bool depends_on_dispatch() const;
  // The same formula, for a grid that is itself given by these three formulas.
  Expression with_groups(const std::vector<Expression>& grid) const;

  // A list in postfix order, such as ["u32@4", 64, "%", 0, "=="].
  Json to_json() const;
  static Expression from_json(const Field& field);

  bool operator==(const Expression&) const = default;
  // This lets a copy be sent to another process.
  template <typename Visit>
  void visit_members(Visit& visit) {
    visit(steps_);
  }

 private:
  struct Step {
    Op op = Op::kNumber;
    double number = 0;
    uint32_t index = 0;  // A byte offset, or an axis.
    Scalar type = Scalar::kUnknown;

    bool operator==(const Step&) const = default;
  };

  explicit Expression(std::vector<Step> steps) : steps_(std::move(steps)) {}
  static Step read_step(const Field& field);
  // Whether the steps leave exactly one value, and never need more room than evaluate() has.
  bool is_well_formed() const;

  std::vector<Step> steps_{Step()};
};

}  // namespace vkr
