#include "replay/measure/formula.h"

#include <muParser.h>

#include <cmath>

#include "common/base/error.h"

namespace vkr::measure {

Formula::Formula(const std::string& text, Variables& variables)
    : parser_(std::make_unique<mu::Parser>()) {
  // muparser would treat a single = as an assignment to the variable.
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1))
    if (text[at + 1] != '=' &&
        (at == 0 || std::string_view("=!<>").find(text[at - 1]) == std::string_view::npos))
      throw Error::bad_input("\"{}\" has = where it needs ==", text);
  try {
    parser_->DefineFun("ceil", static_cast<double (*)(double)>(std::ceil));
    parser_->DefineFun("floor", static_cast<double (*)(double)>(std::floor));
    parser_->DefineOprt("%", static_cast<double (*)(double, double)>(std::fmod), mu::prMUL_DIV);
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

}  // namespace vkr::measure
