// Evaluates arithmetic formulas that the user writes, with muparser.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/format/expression.h"

namespace mu {
class Parser;
}

namespace vkr::measure {

using Variables = std::map<std::string, double>;

// A formula on real numbers. It may use arithmetic, comparisons, the operators && || ?: and %, and
// the functions ceil, floor, min and max.
class Formula {
 public:
  // `variables` must outlive the formula. Their values may change between evaluations.
  Formula(const std::string& text, Variables& variables);
  Formula(Formula&&) noexcept;
  ~Formula();

  const std::string& text() const { return text_; }
  // Evaluates the formula, and returns one value for each of its comma-separated expressions.
  std::vector<double> values() const;
  // The same expressions in the form that the layer evaluates. A variable that `of_dispatch` has
  // stands for that expression, and any other for its present value. Throws if the formula has a
  // function that the layer lacks.
  std::vector<Expression> compile(const std::map<std::string, Expression>& of_dispatch) const;

 private:
  std::string text_;
  const Variables& variables_;
  std::unique_ptr<mu::Parser> parser_;
};

}  // namespace vkr::measure
