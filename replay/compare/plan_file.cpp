#include "replay/compare/plan_file.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/format/selector.h"
#include "common/json/field.h"
#include "common/json/json.h"
#include "replay/source/source_tree.h"

namespace vkr {
namespace {

void expect_plan_keys(const Field& object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.members())
    if (std::ranges::count(known, key) == 0)
      object.fail(strf("has the key \"{}\", which is none of {}", key, join(known, ", ")));
}

// A number, a truth value or a list of numbers may stand where an option takes text.
std::string plan_text(const Field& field) {
  if (field.json().is_string()) return field.string();
  if (!field.json().is_array()) return std::string(trim(json_line(field.json())));
  std::vector<std::string> parts;
  for (const Field& item : field.items()) parts.push_back(plan_text(item));
  return join(parts, ",");
}

VariantSpec read_plan_shader(const Field& field, const Path& folder) {
  expect_plan_keys(field, {"glsl", "spirv", "edited", "like_step", "defines", "spec", "push",
                           "bind", "groups", "subgroup_size"});
  VariantSpec spec;
  for (const auto& [key, source] :
       {std::pair("glsl", VariantCode::kGlsl), std::pair("spirv", VariantCode::kSpirv),
        std::pair("edited", VariantCode::kEdited)}) {
    const auto given = field.find(key);
    if (!given || (source == VariantCode::kEdited && !given->boolean())) continue;
    if (spec.code.source != VariantCode::kCaptured)
      field.fail("has more than one of glsl, spirv and edited");
    spec.code.source = source;
    if (source != VariantCode::kEdited) spec.code.file = folder / given->string();
  }
  for (const auto& [key, list] :
       {std::pair("defines", &spec.code.defines), std::pair("spec", &spec.settings.specs),
        std::pair("push", &spec.settings.pushes), std::pair("bind", &spec.binds)})
    if (const auto given = field.find(key))
      for (const auto& [name, value] : given->members()) list->push_back({name, plan_text(value)});
  if (const auto given = field.find("like_step")) spec.base_step = given->u32();
  if (const auto given = field.find("subgroup_size"))
    spec.settings.subgroup_size = given->number(128);
  if (const auto given = field.find("groups")) {
    const std::string text = plan_text(*given);
    if (text.find("groups_") != std::string::npos)
      spec.settings.groups_formula = text;
    else
      spec.settings.groups = parse_groups(text);
  }
  return spec;
}

}  // namespace

Plan read_plan(const Path& file) {
  constexpr uint64_t kMaxPlanBytes = 1 << 20;
  const Field root = Field::parse(read_file(file, kMaxPlanBytes), file.string());
  root.expect_format("vkreplay-plan", 1);
  expect_plan_keys(root, {"format", "version", "steps", "scratch", "shaders"});
  Plan plan;
  if (const auto steps = root.find("steps")) plan.steps = parse_steps(plan_text(*steps));
  if (const auto scratch = root.find("scratch"))
    for (const Field& item : scratch->items()) plan.scratch.push_back(plan_text(item));
  const std::vector<Field> shaders = root["shaders"].items();
  if (shaders.empty()) root["shaders"].fail("is empty");
  plan.variant = read_plan_shader(shaders[0], file.parent_path());
  for (size_t i = 1; i < shaders.size(); ++i)
    plan.variant.then.push_back(read_plan_shader(shaders[i], file.parent_path()));
  return plan;
}

}  // namespace vkr
