// The variants that `tune` may try.
#pragma once

#include <deque>

#include "replay/search/sources/search.h"
#include "replay/source/formula.h"
#include "replay/source/space_spec.h"

namespace vkr {

// "1,2,4", "8..32", "8..32:8" or "8..256:*2", or several of them between commas.
std::vector<std::string> expand_values(const std::string& text);

// What a space says of one variant, as functions of a dispatch's push constants and grid.
struct DispatchFormulas {
  // Only those that depend on the dispatch.
  std::vector<Expression> conditions;
  std::vector<std::string> condition_texts;
  // The three counts. It is empty if the space leaves the grid alone.
  std::vector<Expression> grid;
  std::string grid_text;
};

class Space {
 public:
  // `base` gives the names of constants, and the values of those that are not searched.
  Space(const SpaceSpec& spec, Shader base, uint32_t device_subgroup_size = 0);
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  std::vector<size_t> sizes() const;
  // The point whose values are nearest to those that this shader has.
  measure::Point nearest(const Shader& shader) const;
  // Nothing if the point breaks a constraint, or a formula gives what is not a whole number.
  std::optional<VariantSpec> variant(const measure::Point& point);
  // For the point that variant() was last given. Throws if the layer cannot evaluate a formula.
  DispatchFormulas dispatch_formulas() const;

 private:
  struct Dimension {
    SpaceSpec::Kind kind;
    std::string name;
    std::vector<std::string> variables;  // By which formulas know it.
    std::vector<std::string> values;
    std::optional<measure::Formula> formula;  // In place of values.
  };

  void add_dimension(const SpaceSpec::Parameter& parameter, const Shader& base);
  void name_constants(const SpaceSpec& spec, const Shader& base);
  void set_subgroup_size(uint32_t required);
  measure::Formula read_formula(const std::string& text);

  VariantSpec base_;
  uint32_t device_subgroup_size_;
  // The variables that have another value in each dispatch.
  std::map<std::string, Expression> of_dispatch_;
  measure::Variables variables_;
  // The variables, such as spec0 and push4, that each constant's name may stand for. A formula can
  // use a name that stands for exactly one.
  std::map<std::string, std::vector<std::string>> meanings_;
  std::deque<Dimension> dimensions_;
  std::vector<measure::Formula> constraints_;
  std::optional<measure::Formula> groups_;
  // The counts for which `groups_` has no formula are the captured ones, and not 1.
  bool keeps_omitted_groups_ = false;
  Groups captured_groups_;
  Groups workgroup_size_{};  // That of the base.
};

}  // namespace vkr
