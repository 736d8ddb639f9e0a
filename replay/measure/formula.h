// Evaluates arithmetic formulas that the user writes, with muparser.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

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

  // Evaluates the formula, and returns one value for each of its comma-separated expressions.
  std::vector<double> values() const;

 private:
  std::unique_ptr<mu::Parser> parser_;
};

}  // namespace vkr::measure
