#include "replay/search/sources/space.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/error.h"
#include "replay/source/constants.h"

namespace vkr {
namespace {

constexpr size_t kMaxValues = 100'000;

// NaN for text, such as the name of a type, which then fails every comparison.
double number_in(const std::string& text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return end != text.c_str() && (*end == 0 || (end[1] == 0 && (*end == 'u' || *end == 'f'))) ? value
                                                                                             : NAN;
}

bool is_whole(double value) { return std::abs(value) < 0x1p53 && value == std::floor(value); }

bool is_identifier(const std::string& name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

void expand_range(const std::string& text, std::vector<std::string>& values) {
  const size_t dots = text.find("..");
  const size_t colon = std::min(text.find(':'), text.size());
  const std::string step_text = colon < text.size() ? text.substr(colon + 1) : "1";
  const bool multiplies = step_text.starts_with('*') || step_text.starts_with('x');
  const double first = number_in(std::string(trim(text.substr(0, dots))));
  const double last = number_in(text.substr(dots + 2, colon - dots - 2));
  const double step = number_in(step_text.substr(multiplies ? 1 : 0));
  if (!is_whole(first) || !is_whole(last) || !is_whole(step) || first > last ||
      step < (multiplies ? 2 : 1) || (multiplies && first < 1))
    throw Error::bad_input(
        "\"{}\" is not a rising range of whole numbers, such as 1..8, 32..256:32 or 32..256:*2",
        text);
  for (double value = first; value <= last;) {
    if (values.size() == kMaxValues)
      throw Error::bad_input("\"{}\" has more than {} values", text, kMaxValues);
    values.push_back(strf("{:.0f}", value));
    value = multiplies ? value * step : value + step;
  }
}

measure::Variables captured_values(const Shader& shader) {
  measure::Variables variables{{"groups_x", shader.groups[0]},
                               {"groups_y", shader.groups[1]},
                               {"groups_z", shader.groups[2]},
                               {"subgroup_size", shader.state.required_subgroup_size}};
  for (size_t axis = 0; axis < 3 && shader.interface.workgroup_size; ++axis)
    variables[workgroup_variable(axis)] = (*shader.interface.workgroup_size)[axis];
  for (const spirv::PushConstant& constant : shader.interface.push_constants)
    if (constant.offset + scalar_bytes(constant.type) <= shader.push_constants.size())
      variables[strf("push{}", constant.offset)] = scalar_value(
          constant.type, bits_of(ByteView(shader.push_constants)
                                     .subspan(constant.offset, scalar_bytes(constant.type))));
  for (const spirv::SpecConstant& constant : shader.interface.spec_constants)
    variables[strf("spec{}", constant.id)] = scalar_value(constant.type, constant.bits);
  return variables;
}

}  // namespace

std::vector<std::string> expand_values(const std::string& text) {
  std::vector<std::string> all;
  for (const std::string& part : split(text, ","))
    if (part.find("..") != std::string::npos)
      expand_range(part, all);
    else
      all.emplace_back(trim(part));
  std::set<std::string> seen;
  std::erase_if(all, [&](const std::string& value) { return !seen.insert(value).second; });
  if (all.empty()) throw Error::bad_input("a list of values is empty");
  return all;
}

Space::Space(const SpaceSpec& spec, Shader base, uint32_t device_subgroup_size)
    : base_(spec.base),
      device_subgroup_size_(device_subgroup_size),
      variables_(captured_values(base)),
      captured_groups_(base.groups) {
  if (spec.parameters.empty() && spec.rewrites.empty())
    throw Error::bad_input(
        "there is nothing to search; give values with --spec, -D, --subgroup-size or --rewrite, as "
        "in --spec "
        "0=32..256:*2");
  if (!spec.names.empty()) {
    spirv::Names names = spec.names;
    for (spirv::SpecConstant& one : base.interface.spec_constants)
      one.name = names.spec_constants[one.id];
    for (spirv::PushConstant& one : base.interface.push_constants)
      one.name = names.push_constants[one.offset];
  }
  if (const auto& size = base.interface.workgroup_size)
    std::ranges::copy(*size, workgroup_size_.begin());
  set_subgroup_size(base.state.required_subgroup_size);
  name_constants(spec, base);
  for (const SpaceSpec::Parameter& parameter : spec.parameters) add_dimension(parameter, base);
  for (const Rewrite& rewrite : spec.rewrites) {
    const auto known = std::ranges::find_if(dimensions_, [&](const Dimension& one) {
      return one.kind == SpaceSpec::kRewrite && one.name == rewrite.name;
    });
    (known != dimensions_.end()
         ? *known
         : dimensions_.emplace_back(Dimension{SpaceSpec::kRewrite, rewrite.name}))
        .values.push_back(rewrite.value);
  }
  for (const std::string& constraint : spec.constraints)
    if (constraints_.emplace_back(read_formula(constraint)).values().size() != 1)
      throw Error::bad_input("--where \"{}\" is a list; join conditions with &&", constraint);
  if (!spec.groups.empty() && groups_.emplace(read_formula(spec.groups)).values().size() > 3)
    throw Error::bad_input("--groups \"{}\" has more than three parts", spec.groups);
  keeps_omitted_groups_ = spec.groups.find("groups_") != std::string::npos;
}

void Space::set_subgroup_size(uint32_t required) {
  variables_["actual_subgroup_size"] = required != 0 ? required : device_subgroup_size_;
}

// A name that an option of the search gives means what that option sets. Otherwise our own
// variables, such as groups_x, keep their meaning.
void Space::name_constants(const SpaceSpec& spec, const Shader& base) {
  const auto add = [&](const std::string& name, const std::string& numbered, SpaceSpec::Kind kind) {
    const auto given = std::ranges::find_if(spec.parameters, [&](const SpaceSpec::Parameter& one) {
      return one.assignment.name == name;
    });
    if (is_identifier(name) && variables_.contains(numbered) &&
        (given != spec.parameters.end() ? given->kind == kind : !variables_.contains(name)))
      meanings_[name].push_back(numbered);
  };
  for (const spirv::SpecConstant& constant : base.interface.spec_constants)
    add(constant.name, strf("spec{}", constant.id), SpaceSpec::kSpec);
  for (const spirv::PushConstant& constant : base.interface.push_constants)
    add(constant.name, strf("push{}", constant.offset), SpaceSpec::kPush);
  for (const auto& [name, numbered] : meanings_)
    if (numbered.size() == 1) variables_[name] = variables_.at(numbered[0]);
  for (const auto& [name, value] : measure::Variables(variables_))
    if (!name.starts_with("groups_")) variables_.emplace("captured_" + name, value);

  for (uint32_t axis = 0; axis < 3; ++axis)
    of_dispatch_.emplace(std::string("groups_") + "xyz"[axis], Expression::groups(axis));
  for (const spirv::PushConstant& constant : base.interface.push_constants) {
    std::vector<std::string> names{strf("push{}", constant.offset)};
    if (const auto found = meanings_.find(constant.name);
        found != meanings_.end() && found->second == names)
      names.push_back(constant.name);
    for (const std::string& name : names)
      for (const char* prefix : {"", "captured_"})
        of_dispatch_.emplace(prefix + name, Expression::pushed(constant.offset, constant.type));
  }
}

measure::Formula Space::read_formula(const std::string& text) {
  for (const std::string& word : split(text, " \t+-*/%^<>=!&|?:,()"))
    if (const auto found = meanings_.find(word);
        found != meanings_.end() && found->second.size() > 1)
      throw Error::bad_input("\"{}\" uses {}, which is the name of several constants; write {}",
                             text, word, join(found->second, " or "));
  return {text, variables_};
}

void Space::add_dimension(const SpaceSpec::Parameter& parameter, const Shader& base) {
  const auto& [name, text] = parameter.assignment;
  Dimension dimension{parameter.kind, name, {name}};
  const auto set_variables = [&](const std::string& numbered, const std::string& own_name) {
    dimension.variables = {numbered};
    if (const auto found = meanings_.find(own_name);
        found != meanings_.end() && found->second == dimension.variables)
      dimension.variables.push_back(own_name);
  };
  if (parameter.kind == SpaceSpec::kSpec) {
    const spirv::SpecConstant& constant = find_spec_constant(base, name);
    set_variables(strf("spec{}", constant.id), constant.name);
  } else if (parameter.kind == SpaceSpec::kPush) {
    const spirv::PushConstant& constant = find_push_constant(base, name);
    set_variables(strf("push{}", constant.offset), constant.name);
  }
  std::erase_if(dimension.variables,
                [](const std::string& variable) { return !is_identifier(variable); });
  for (const Dimension& earlier : dimensions_)
    if (earlier.kind == dimension.kind && earlier.variables == dimension.variables)
      throw Error::bad_input("{} is given twice; list its values between commas", name);
  if (text.starts_with('{') && text.ends_with('}'))
    dimension.formula.emplace(read_formula(text.substr(1, text.size() - 2)));
  else
    dimension.values = expand_values(text);

  for (const std::string& variable : dimension.variables) variables_.emplace(variable, 0);
  dimensions_.push_back(std::move(dimension));
}

measure::Point Space::nearest(const Shader& shader) const {
  measure::Variables values = captured_values(shader);
  measure::Point point;
  for (const Dimension& dimension : dimensions_) {
    const double wanted = dimension.variables.empty() ? 0 : values[dimension.variables[0]];
    const auto distance = [&](const std::string& value) {
      return std::fmin(std::abs(number_in(value) - wanted), INFINITY);
    };
    point.push_back(std::ranges::min_element(dimension.values, {}, distance) -
                    dimension.values.begin());
  }
  return point;
}

std::vector<size_t> Space::sizes() const {
  std::vector<size_t> sizes;
  for (const Dimension& dimension : dimensions_)
    sizes.push_back(std::max<size_t>(dimension.values.size(), 1));
  return sizes;
}

std::optional<VariantSpec> Space::variant(const measure::Point& point) {
  VariantSpec variant = base_;
  // Lists first, so that a formula sees this point's values whatever the order of the options.
  for (size_t i = 0; i < point.size(); ++i)
    for (const std::string& variable : dimensions_[i].variables)
      variables_[variable] =
          dimensions_[i].formula ? NAN : number_in(dimensions_[i].values[point[i]]);
  for (size_t i = 0; i < point.size(); ++i) {
    const Dimension& dimension = dimensions_[i];
    std::string value = dimension.formula ? "" : dimension.values[point[i]];
    if (dimension.formula) {
      const double number = dimension.formula->values()[0];
      if (!is_whole(number)) return std::nullopt;
      value = strf("{:.0f}", number);
      for (const std::string& variable : dimension.variables) variables_[variable] = number;
    }
    if (dimension.kind == SpaceSpec::kDefine)
      variant.code.defines.push_back({dimension.name, value});
    if (dimension.kind == SpaceSpec::kSpec)
      variant.settings.specs.push_back({dimension.name, value});
    if (dimension.kind == SpaceSpec::kPush)
      variant.settings.pushes.push_back({dimension.name, value});
    if (dimension.kind == SpaceSpec::kRewrite)
      variant.rewrites = with_rewrite(variant.rewrites, {dimension.name, value});
    if (dimension.kind == SpaceSpec::kWorkgroupSize) {
      variant.settings.workgroup_size = variant.settings.workgroup_size.value_or(workgroup_size_);
      variant.settings.workgroup_size->at(dimension.name.back() - 'x') =
          parse_unsigned(value).value_or(1);
    }
    if (dimension.kind != SpaceSpec::kSubgroupSize) continue;
    const uint64_t size = parse_unsigned(value).value_or(UINT64_MAX);
    if (size > 128 || std::popcount(size) > 1) return std::nullopt;
    variant.settings.subgroup_size = size;
    set_subgroup_size(size);
  }
  for (const measure::Formula& constraint : constraints_)
    if (!(std::abs(constraint.values()[0]) > 0)) return std::nullopt;
  if (!groups_) return variant;
  const std::vector<double> counts = groups_->values();
  variant.settings.groups = keeps_omitted_groups_ ? captured_groups_ : Groups{1, 1, 1};
  for (size_t i = 0; i < counts.size(); ++i) {
    if (!is_whole(counts[i]) || counts[i] < 1 || counts[i] > UINT32_MAX) return std::nullopt;
    (*variant.settings.groups)[i] = static_cast<uint32_t>(counts[i]);
  }
  return variant;
}

DispatchFormulas Space::dispatch_formulas() const {
  DispatchFormulas formulas;
  const auto add = [&](const Expression& condition, const std::string& text) {
    if (!condition.depends_on_dispatch()) return;
    formulas.conditions.push_back(condition);
    formulas.condition_texts.push_back(text);
  };
  for (const measure::Formula& constraint : constraints_)
    add(constraint.compile(of_dispatch_)[0], constraint.text());
  // A constant has one value in a pipeline, so its formula must give that value for each dispatch.
  for (const Dimension& dimension : dimensions_)
    if (const std::optional<measure::Formula>& formula = dimension.formula) {
      const double value = formula->values()[0];
      add(Expression::apply(Expression::Op::kEqual,
                            {formula->compile(of_dispatch_)[0], Expression::number(value)}),
          strf("({}) == {}", formula->text(), value));
    }
  if (!groups_) return formulas;
  formulas.grid = groups_->compile(of_dispatch_);
  formulas.grid_text = groups_->text();
  for (uint32_t axis = formulas.grid.size(); axis < 3; ++axis)
    formulas.grid.push_back(keeps_omitted_groups_ ? Expression::groups(axis)
                                                  : Expression::number(1));
  return formulas;
}

}  // namespace vkr
