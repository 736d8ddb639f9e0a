#include "common/format/expression.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/enum_names.h"
#include "common/base/error.h"
#include "common/json/json.h"

namespace vkr {

// The operands are not written by these names.
inline EnumNames names_of(Expression::Op) {
  return {"",    "",    "",  "neg", "ceil", "floor", "+",  "-",  "*",  "/",  "%", "^",
          "min", "max", "<", "<=",  ">",    ">=",    "==", "!=", "&&", "||", "?:"};
}

namespace {

using Op = Expression::Op;

constexpr size_t kMaxExpressionDepth = 32;
constexpr double kLargestExactInteger = 0x1p53;

std::string groups_name(uint32_t axis) { return std::string("groups_") + "xyz"[axis]; }

bool is_true(double value) { return value > 0 || value < 0; }

// The layer does not link the maths library, so rounding and powers are done here.
double truncated(double value) {
  return std::abs(value) < kLargestExactInteger ? static_cast<double>(static_cast<int64_t>(value))
                                                : value;
}

double rounded_down(double value) { return truncated(value) - (truncated(value) > value ? 1 : 0); }

double whole_power(double base, double exponent) {
  if (!(std::abs(exponent) < kLargestExactInteger) || truncated(exponent) != exponent) return NAN;
  double result = 1;
  for (auto bits = static_cast<uint64_t>(std::abs(exponent)); bits != 0; bits >>= 1, base *= base)
    if ((bits & 1) != 0) result *= base;
  return exponent < 0 ? 1 / result : result;
}

double operate(Op op, const double* operands) {
  const double a = operands[0];
  const double b = Expression::operand_count(op) > 1 ? operands[1] : 0;
  switch (op) {
    case Op::kNegate:
      return -a;
    case Op::kCeil:
      return -rounded_down(-a);
    case Op::kFloor:
      return rounded_down(a);
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return a / b;
    case Op::kRemainder:
      return a - truncated(a / b) * b;
    case Op::kPower:
      return whole_power(a, b);
    case Op::kMin:
      return std::isnan(b) ? b : std::min(a, b);
    case Op::kMax:
      return std::isnan(b) ? b : std::max(a, b);
    case Op::kLess:
      return a < b ? 1 : 0;
    case Op::kLessOrEqual:
      return a <= b ? 1 : 0;
    case Op::kGreater:
      return a > b ? 1 : 0;
    case Op::kGreaterOrEqual:
      return a >= b ? 1 : 0;
    case Op::kEqual:
      return a == b ? 1 : 0;
    case Op::kNotEqual:
      return a < b || a > b ? 1 : 0;
    case Op::kAnd:
      return is_true(a) && is_true(b) ? 1 : 0;
    case Op::kOr:
      return is_true(a) || is_true(b) ? 1 : 0;
    default:
      return is_true(a) ? b : operands[2];
  }
}

}  // namespace

Expression Expression::number(double value) { return Expression({Step{Op::kNumber, value}}); }

Expression Expression::pushed(uint32_t offset, Scalar type) {
  return Expression({Step{Op::kPushed, 0, offset, type}});
}

Expression Expression::groups(uint32_t axis) { return Expression({Step{Op::kGroups, 0, axis}}); }

size_t Expression::operand_count(Op op) {
  if (op < Op::kNegate) return 0;
  if (op < Op::kAdd) return 1;
  return op == Op::kSelect ? 3 : 2;
}

Expression Expression::apply(Op op, const std::vector<Expression>& operands) {
  const auto is_always = [](bool truth) {
    return [truth](const Expression& one) {
      return !one.depends_on_dispatch() && one.holds({}, {}) == truth;
    };
  };
  if (op == Op::kOr && std::ranges::any_of(operands, is_always(true))) return number(1);
  if (op == Op::kAnd && std::ranges::any_of(operands, is_always(false))) return number(0);
  Expression result(std::vector<Step>{});
  for (const Expression& operand : operands)
    result.steps_.insert(result.steps_.end(), operand.steps_.begin(), operand.steps_.end());
  result.steps_.push_back({op});
  if (!result.is_well_formed())
    throw Error::bad_input("it is nested more than {} deep", kMaxExpressionDepth);
  if (result.depends_on_dispatch()) return result;
  // JSON has no infinity and no NaN.
  const double value = result.evaluate({}, {});
  return std::isfinite(value) ? number(value) : result;
}

double Expression::evaluate(const Groups& groups, ByteView pushed) const {
  std::array<double, kMaxExpressionDepth> stack;
  size_t size = 0;
  for (const Step& step : steps_) {
    size -= operand_count(step.op);
    double& result = stack[size++];
    if (step.op == Op::kNumber)
      result = step.number;
    else if (step.op == Op::kGroups)
      result = groups[step.index];
    else if (step.op != Op::kPushed)
      result = operate(step.op, &result);
    else if (const size_t bytes = scalar_bytes(step.type); step.index + bytes <= pushed.size())
      result = scalar_value(step.type, bits_of(pushed.subspan(step.index, bytes)));
    else
      result = NAN;
  }
  return stack[0];
}

bool Expression::holds(const Groups& groups, ByteView pushed) const {
  return is_true(evaluate(groups, pushed));
}

bool Expression::depends_on_dispatch() const {
  return std::ranges::any_of(
      steps_, [](const Step& step) { return step.op == Op::kPushed || step.op == Op::kGroups; });
}

Expression Expression::with_groups(const std::vector<Expression>& grid) const {
  std::vector<Expression> stack;
  for (const Step& step : steps_) {
    const auto first = stack.end() - static_cast<ptrdiff_t>(operand_count(step.op));
    const Expression result = step.op == Op::kGroups ? grid.at(step.index)
                              : first == stack.end() ? Expression(std::vector{step})
                                                     : apply(step.op, {first, stack.end()});
    stack.erase(first, stack.end());
    stack.push_back(result);
  }
  return stack[0];
}

bool Expression::is_well_formed() const {
  size_t size = 0;
  for (const Step& step : steps_) {
    if (size < operand_count(step.op)) return false;
    size = size - operand_count(step.op) + 1;
    if (size > kMaxExpressionDepth) return false;
  }
  return size == 1;
}

Json Expression::to_json() const {
  Json json = Json::array();
  for (const Step& step : steps_)
    if (step.op == Op::kPushed)
      json.push_back(strf("{}@{}", scalar_name(step.type), step.index));
    else if (step.op == Op::kGroups)
      json.push_back(groups_name(step.index));
    else if (step.op != Op::kNumber)
      json.push_back(name_of(step.op));
    else if (std::abs(step.number) < kLargestExactInteger && truncated(step.number) == step.number)
      json.push_back(static_cast<int64_t>(step.number));
    else
      json.push_back(step.number);
  return json;
}

Expression::Step Expression::read_step(const Field& field) {
  if (field.json().is_number()) return {Op::kNumber, field.json().get<double>()};
  const std::string word = field.string();
  if (const std::optional<Op> op = from_name<Op>(word); op && !word.empty()) return {*op};
  for (uint32_t axis = 0; axis < 3; ++axis)
    if (word == groups_name(axis)) return {Op::kGroups, 0, axis};
  const std::vector<std::string> parts = split(word, "@");
  const uint64_t offset =
      parts.size() == 2 ? parse_unsigned(parts[1]).value_or(kMaxPushBytes) : kMaxPushBytes;
  if (offset >= kMaxPushBytes) field.fail("is not an operator or an operand of a formula");
  return {Op::kPushed, 0, static_cast<uint32_t>(offset), parse_scalar_name(parts[0])};
}

Expression Expression::from_json(const Field& field) {
  Expression expression(std::vector<Step>{});
  for (const Field& item : field.items()) expression.steps_.push_back(read_step(item));
  if (!expression.is_well_formed()) field.fail("is not a formula in postfix order");
  return expression;
}

}  // namespace vkr
