#include "replay/search/optimize/changes.h"

#include <algorithm>

#include "replay/application/replacements.h"
#include "replay/source/constants.h"
#include "replay/store/each_capture.h"
#include "replay/store/optimized_folder.h"

namespace vkr {
namespace {

std::vector<ChangedSetting> changed_settings(const TargetSearch& search, const Shader& variant) {
  const Shader& captured = search.search.base();
  const Description* description = search.search.description();
  std::map<uint32_t, std::string> names;
  if (description != nullptr) names = description->names.spec_constants;
  std::vector<ChangedSetting> settings;
  for (size_t i = 0; i < captured.interface.spec_constants.size(); ++i) {
    const spirv::SpecConstant& old = captured.interface.spec_constants[i];
    const uint64_t bits = variant.interface.spec_constants.at(i).bits;
    names.emplace(old.id, old.name.empty() ? strf("constant {}", old.id) : old.name);
    if (bits != old.bits)
      settings.push_back(
          {names.at(old.id), old.id, scalar_text(old.type, old.bits), scalar_text(old.type, bits)});
  }
  std::ranges::sort(settings, {}, &ChangedSetting::id);
  const auto add = [&](const char* name, const auto& text_of) {
    if (text_of(captured) != text_of(variant))
      settings.push_back({name, std::nullopt, text_of(captured), text_of(variant)});
  };
  if (variant.spirv != captured.spirv)
    add(kWorkgroupSizeSetting, [](const Shader& shader) {
      const auto [x, y, z] = shader.interface.workgroup_size.value();
      return strf("{},{},{}", x, y, z);
    });
  add(kSubgroupSizeSetting, [](const Shader& shader) {
    const uint32_t size = shader.state.required_subgroup_size;
    return size == 0 ? "any" : strf("{}", size);
  });
  add("workgroups", [](const Shader& shader) { return groups_text(shader.groups); });
  return settings;
}

// A push constant that the description names is a size. If it changes from call to call, the change
// applies only between the least and the greatest value that the workload had.
void limit_to_sizes_seen(Finalist& finalist, const Workload& workload) {
  const TargetSearch& search = *finalist.search;
  const Description& description = *search.search.description();
  const bool has_range = finalist.change.range.has_value();
  const Bytes& mask = has_range ? search.range_mask : search.target.dispatches.push_mask;
  for (const auto& [offset, name] : description.names.push_constants) {
    if (offset >= mask.size() || mask[offset] != 0) continue;
    if (has_range && description.size && description.size->offset == offset) continue;
    const Expression size = Expression::pushed(
        offset, find_push_constant(search.maker.captured(), strf("{}", offset)).type);
    const auto [least, greatest] = workload.range_of(size, finalist.rule);
    using Op = Expression::Op;
    finalist.rule.rule.conditions.push_back(Expression::apply(
        Op::kAnd, {Expression::apply(Op::kGreaterOrEqual, {size, Expression::number(least)}),
                   Expression::apply(Op::kLessOrEqual, {size, Expression::number(greatest)})}));
    finalist.change.conditions.push_back(strf("{0} >= {1} && {0} <= {2}", name, least, greatest));
  }
}

void widen_to_sizes(Finalist& finalist, const SizeRange& range) {
  using Op = Expression::Op;
  ReplaceRule& rule = finalist.rule.rule;
  rule.when = {rule.when.pipeline};
  rule.push_mask.clear();
  if (const Bytes& mask = finalist.search->range_mask; !folding_of(mask).empty()) {
    rule.push_mask = mask;
    Bytes& values =
        rule.when.push_constants.emplace(finalist.search->target.dispatches.push_constants);
    for (size_t i = 0; i < mask.size(); ++i) values[i] &= mask[i];
  }
  const Expression size = Expression::apply(
      Op::kMultiply,
      {Expression::apply(Op::kMultiply, {Expression::groups(0), Expression::groups(1)}),
       Expression::groups(2)});
  const auto limit = [&](Op op, uint64_t bound) {
    rule.conditions.push_back(
        Expression::apply(op, {size, Expression::number(static_cast<double>(bound))}));
  };
  limit(Op::kGreaterOrEqual, range.least);
  if (range.greatest) limit(Op::kLessOrEqual, *range.greatest);
  finalist.change.range = range;
}

void set_grid(ReplaceRule& rule, const DispatchFormulas& formulas) {
  // Formulas override `then.groups`. Without them it would fix the grid of every dispatch.
  if (formulas.grid.empty()) rule.then.groups.reset();
  rule.grid = formulas.grid;
}

DraftDescription draft_description(const Finalist& finalist) {
  TargetSearch& search = *finalist.search;
  const Capture& capture = search.folder.capture();
  DraftDescription draft{
      .title = display_name(capture),
      .shader = capture.shader,
      .groups = search.search.spaces().formulas_for(finalist.spec.settings).grid_text};
  for (const Assignment& given : finalist.spec.settings.specs) {
    const spirv::SpecConstant& constant = find_spec_constant(search.maker.captured(), given.name);
    const std::string numbered = strf("spec{}", constant.id);
    const std::string name = constant.name.empty() ? numbered : constant.name;
    draft.constants.emplace_back(name, constant.id);
    draft.values.emplace_back(name, given.value);
    draft.groups = replace_all(draft.groups, grid_factor(numbered), grid_factor(name));
  }
  if (finalist.spec.settings.subgroup_size)
    draft.values.emplace_back("subgroup_size", strf("{}", *finalist.spec.settings.subgroup_size));
  return draft;
}

std::vector<std::string> what_was_not_checked(const Finalist& finalist) {
  std::vector<std::string> all{
      "whether the shader computes the same with these settings on every input",
      "data and sizes that this run of the application did not have"};
  std::vector<std::string> varying;
  const Bytes& mask = finalist.rule.rule.push_mask;
  for (const spirv::PushConstant& one : finalist.search->maker.captured().interface.push_constants)
    if (one.offset < mask.size() && mask[one.offset] == 0)
      varying.push_back(one.name.empty() ? strf("push{}", one.offset) : one.name);
  if (!varying.empty())
    all.push_back(strf("other values of the push constants that change from call to call: {}",
                       join(varying, ", ")));
  all.emplace_back("its speed in the application, where it has not run");
  return all;
}

}  // namespace

Finalist make_finalist(TargetSearch& search, const VariantSpec& spec, const Workload& workload,
                       const std::optional<SizeRange>& range) {
  const Capture& capture = search.folder.capture();
  const measure::DispatchClass& dispatches = search.target.dispatches;
  const Shader rewritten = search.maker.make(spec);
  const Shader& variant = rewritten.before_rewrites();
  Finalist made{&search,
                spec,
                {identity_of(search.folder), spec.label(), changed_settings(search, variant)},
                {capture.shader,
                 {{capture.pipeline, capture.groups, dispatches.push_constants},
                  {variant.state, variant.groups}}}};
  ReplaceRule& rule = made.rule.rule;
  if (dispatches.ignores_some_pushes()) rule.push_mask = dispatches.push_mask;
  if (variant.spirv != search.maker.captured().spirv) made.rule.set_code(variant.spirv);
  rule.basis = search.search.basis_of(spec);
  if (spec.settings.empty()) rule.then.groups.reset();
  if (range) widen_to_sizes(made, *range);
  if (rule.basis == Basis::kDescribed) {
    const DispatchFormulas formulas = search.search.spaces().formulas_for(spec.settings);
    rule.conditions.insert(rule.conditions.end(), formulas.conditions.begin(),
                           formulas.conditions.end());
    set_grid(rule, formulas);
    made.change.description = search.search.description()->title;
    made.change.conditions = formulas.condition_texts;
    limit_to_sizes_seen(made, workload);
  }
  add_rewrites(made.rule, capture, rewritten);
  made.change.rewrites = rewritten.rewriting.steps;
  made.change.share = range ? search.target.share : search.target.class_share;
  made.change.sizes = search.sizes_text();
  made.change.rule = rule;
  made.change.id = id_of(made.change);
  return made;
}

void list_checks(Suggestion& suggestion) {
  for (const VariantCheck& check : suggestion.judgement.checks) {
    if (check.name == CheckName::kRun) continue;
    const bool ran = check.outcome != Outcome::kNotApplicable;
    (ran ? suggestion.checked : suggestion.not_checked)
        .push_back(strf("{}: {}", name_of(check.name), check.reason));
  }
}

Suggestion make_suggestion(const Finalist& finalist) {
  Suggestion made{finalist.change};
  made.speed = made.replay;
  made.gain = made.share * (1 - made.replay.ratio.value());
  made.not_checked = what_was_not_checked(finalist);
  list_checks(made);
  made.draft = draft_description(finalist);
  ReplaceRule& general = made.rule_everywhere.emplace(made.rule);
  general.when = {general.when.pipeline};
  general.push_mask.clear();
  set_grid(general, finalist.search->search.spaces().formulas_for(finalist.spec.settings));
  return made;
}

void accept_suggestion(const Path& path, OptimizeResult& folder, const std::string& id,
                       bool everywhere) {
  const auto found = std::ranges::find(folder.suggestions, id, &Suggestion::id);
  if (found == folder.suggestions.end()) {
    if (const auto known = std::ranges::find(folder.changes, id, &ShapeChange::id);
        known != folder.changes.end()) {
      if (!everywhere || !known->rule.when.groups) return;
      throw Error::bad_input("{} is a change already, so --everywhere cannot widen it", id);
    }
    std::vector<std::string> ids;
    for (const Suggestion& one : folder.suggestions) ids.push_back(one.id);
    throw Error::bad_input("{} has no suggestion {}. It has: {}", folder.output, id,
                           ids.empty() ? "none" : join(ids, ", "));
  }
  if (everywhere && !found->rule_everywhere)
    throw Error::bad_input(
        "{} has no formula for other grids, since it is from vkreplay 0.2.0 or from another "
        "folder; "
        "run `optimize` with the application again before you use --everywhere",
        id);
  ShapeChange change = *found;
  if (everywhere) change.rule = *found->rule_everywhere;
  change.rule.basis = Basis::kVouched;
  change.speed = {};
  change.is_new = true;
  ShaderRule rule = rule_of(path, *found);
  rule.rule = change.rule;
  folder.suggestions.erase(found);
  add_users_changes(path, {{change, rule}}, folder);
}

}  // namespace vkr
