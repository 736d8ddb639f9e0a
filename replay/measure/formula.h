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

// Arithmetic on real numbers, with comparisons, && || ?: and %, and ceil, floor, min and max.
class Formula {
 public:
  // `variables` must outlive the formula, and may change their values meanwhile.
  Formula(const std::string& text, Variables& variables);
  Formula(Formula&&) noexcept;
  ~Formula();

  // One for each part between commas.
  std::vector<double> values() const;

 private:
  std::unique_ptr<mu::Parser> parser_;
};

}  // namespace vkr::measure
