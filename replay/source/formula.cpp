#include "replay/source/formula.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>

#include "common/base/error.h"

namespace vkr::measure {
namespace {

using Op = Expression::Op;

// The parser's bytecode names a function only by its address, so each of these is our own.
double negated(double value) { return -value; }
double ceiling_of(double value) { return std::ceil(value); }
double floor_of(double value) { return std::floor(value); }
double remainder_of(double a, double b) { return std::fmod(a, b); }
double least_of(const double* values, int count) {
  return *std::min_element(values, values + count);
}
double greatest_of(const double* values, int count) {
  return *std::max_element(values, values + count);
}

std::optional<Op> operation_of(const mu::SToken& token) {
  static const std::map<mu::ECmdCode, Op> operators{
      {mu::cmLE, Op::kLessOrEqual}, {mu::cmGE, Op::kGreaterOrEqual}, {mu::cmNEQ, Op::kNotEqual},
      {mu::cmEQ, Op::kEqual},       {mu::cmLT, Op::kLess},           {mu::cmGT, Op::kGreater},
      {mu::cmADD, Op::kAdd},        {mu::cmSUB, Op::kSubtract},      {mu::cmMUL, Op::kMultiply},
      {mu::cmDIV, Op::kDivide},     {mu::cmPOW, Op::kPower},         {mu::cmLAND, Op::kAnd},
      {mu::cmLOR, Op::kOr},         {mu::cmENDIF, Op::kSelect}};
  if (operators.contains(token.Cmd)) return operators.at(token.Cmd);
  const auto calls = [&](auto* function) {
    return token.Cmd == mu::cmFUNC &&
           token.Fun.cb._pRawFun == reinterpret_cast<mu::erased_fun_type>(function);
  };
  if (calls(negated)) return Op::kNegate;
  if (calls(ceiling_of)) return Op::kCeil;
  if (calls(floor_of)) return Op::kFloor;
  if (calls(remainder_of)) return Op::kRemainder;
  if (calls(least_of)) return Op::kMin;
  if (calls(greatest_of)) return Op::kMax;
  return std::nullopt;
}

// Replaces the operands on top of the stack by the token's result.
void apply_token(const mu::SToken& token, std::vector<Expression>& stack) {
  const std::optional<Op> op = operation_of(token);
  if (!op) throw Error::bad_input("it has a function other than ceil, floor, min and max");
  // For a function that takes any number of arguments, the bytecode has that number negated.
  const int times = token.Cmd == mu::cmFUNC && token.Fun.argc < 0 ? -token.Fun.argc - 1 : 1;
  for (int i = 0; i < times; ++i) {
    const auto first = stack.end() - static_cast<ptrdiff_t>(Expression::operand_count(*op));
    *first = Expression::apply(*op, {first, stack.end()});
    stack.erase(first + 1, stack.end());
  }
}

}  // namespace

Formula::Formula(const std::string& text, Variables& variables)
    : text_(text), variables_(variables), parser_(std::make_unique<mu::Parser>()) {
  // muparser would treat a single = as an assignment to the variable.
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1))
    if (text[at + 1] != '=' &&
        (at == 0 || std::string_view("=!<>").find(text[at - 1]) == std::string_view::npos))
      throw Error::bad_input("\"{}\" has = where it needs ==", text);
  try {
    // The optimizer has instructions of its own, which compile() does not know.
    parser_->EnableOptimizer(false);
    parser_->DefineInfixOprt("-", negated);
    parser_->DefineFun("ceil", ceiling_of);
    parser_->DefineFun("floor", floor_of);
    parser_->DefineFun("min", least_of);
    parser_->DefineFun("max", greatest_of);
    parser_->DefineOprt("%", remainder_of, mu::prMUL_DIV);
    for (auto& [name, value] : variables) parser_->DefineVar(name, &value);
    parser_->SetExpr(text);
    values();
  } catch (const mu::ParserError& error) {
    std::vector<std::string> names;
    for (const auto& [name, value] : variables) names.push_back(name);
    throw Error::bad_input("cannot read the formula \"{}\": {} It may use: {}", text,
                           error.GetMsg(), join(names, ", "));
  }
}

Formula::Formula(Formula&&) noexcept = default;
Formula::~Formula() = default;

std::vector<double> Formula::values() const {
  int count = 0;
  const double* first = parser_->Eval(count);
  return {first, first + count};
}

std::vector<Expression> Formula::compile(const std::map<std::string, Expression>& of_dispatch) const
    try {
  const auto variable = [&](const double* place) {
    for (const auto& [name, expression] : of_dispatch)
      if (variables_.contains(name) && &variables_.at(name) == place) return expression;
    return Expression::number(*place);
  };
  std::vector<Expression> stack;
  // `a ? b : c` is the code of a, cmIF, the code of b, cmELSE, the code of c, and cmENDIF.
  for (const mu::SToken* token = parser_->GetByteCode().GetBase(); token->Cmd != mu::cmEND; ++token)
    if (token->Cmd == mu::cmVAL)
      stack.push_back(Expression::number(token->Val.data2));
    else if (token->Cmd == mu::cmVAR)
      stack.push_back(variable(token->Val.ptr));
    else if (token->Cmd != mu::cmIF && token->Cmd != mu::cmELSE)
      apply_token(*token, stack);
  return stack;
} catch (const Error& error) {
  throw Error::bad_input("the formula \"{}\" cannot be evaluated for each dispatch: {}", text_,
                         error.what());
}

}  // namespace vkr::measure
