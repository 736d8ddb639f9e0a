#include "common/format/replace_rules.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr {
namespace {

ReplaceRule::Side read_side(const Field& field) {
  ReplaceRule::Side side;
  if (const auto found = field.find("pipeline")) side.pipeline = pipeline_from_json(*found);
  if (const auto found = field.find("groups")) side.groups = groups_from_json(*found);
  if (const auto found = field.find("push_constants"))
    side.push_constants = found->hex(kMaxPushBytes);
  return side;
}

Json side_json(const ReplaceRule::Side& side) {
  Json json = Json::object();
  if (side.pipeline) json["pipeline"] = pipeline_to_json(*side.pipeline);
  if (side.groups) json["groups"] = *side.groups;
  if (side.push_constants) json["push_constants"] = to_hex(*side.push_constants);
  return json;
}

Json expressions_json(const std::vector<Expression>& expressions) {
  Json json = Json::array();
  for (const Expression& one : expressions) json.push_back(one.to_json());
  return json;
}

std::vector<Expression> read_expressions(const std::optional<Field>& list) {
  std::vector<Expression> expressions;
  if (list)
    for (const Field& item : list->items()) expressions.push_back(Expression::from_json(item));
  return expressions;
}

Json json_without_checksum(const ReplaceRule& rule) {
  Json json = {{"when", side_json(rule.when)}, {"then", side_json(rule.then)}};
  if (!rule.push_mask.empty()) json["when"]["push_mask"] = to_hex(rule.push_mask);
  if (!rule.conditions.empty()) json["when"]["conditions"] = expressions_json(rule.conditions);
  if (!rule.grid.empty()) json["then"]["grid"] = expressions_json(rule.grid);
  for (const auto& [id, formula] : rule.constants)
    json["then"]["constants"][strf("{}", id)] = formula.to_json();
  if (!rule.code.empty()) json["then"]["code"] = rule.code;
  if (rule.basis) json["basis"] = name_of(*rule.basis);
  return json;
}

// Neither the layout of the file nor the order of its keys changes the checksum.
std::string checksum_of(const Json& rule) {
  std::vector<std::string> values;
  const Json flat = rule.flatten();
  for (const auto& [path, value] : flat.items())
    if (path != "/checksum") values.push_back(path + "=" + json_line(value));
  std::ranges::sort(values);
  return short_hash(bytes_of(join(values, "")));
}

std::optional<uint32_t> whole_value(const Expression& formula, const Groups& groups,
                                    ByteView pushed) {
  const double value = formula.evaluate(groups, pushed);
  if (!(value >= 0 && value <= UINT32_MAX) || static_cast<uint32_t>(value) != value)
    return std::nullopt;
  return static_cast<uint32_t>(value);
}

// Push constants beyond the end of `pushed` count as zeros.
bool has_push_constants(ByteView pushed, const Bytes& wanted, const Bytes& mask) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    const uint8_t given = i < pushed.size() ? pushed[i] : 0;
    if (((given ^ wanted[i]) & (mask.empty() ? 0xFF : mask[i])) != 0) return false;
  }
  return true;
}

}  // namespace

bool ReplaceRule::matches_pipeline(const PipelineState& state) const {
  if (!when.pipeline) return true;
  // A grid or a rewrite that was made for dispatches without a base group is wrong with one.
  const uint64_t new_flags = state.flags & ~when.pipeline->flags;
  if ((changes_grid() || !code.empty()) && (new_flags & VK_PIPELINE_CREATE_DISPATCH_BASE_BIT) != 0)
    return false;
  return specialization_key(*when.pipeline) == specialization_key(state);
}

std::optional<Groups> ReplaceRule::grid_for(const Groups& groups, bool indirect,
                                            ByteView pushed) const {
  if (indirect && (changes_grid() || !conditions.empty() || !constants.empty()))
    return std::nullopt;
  if (when.groups && *when.groups != (indirect ? kIndirectGroups : groups)) return std::nullopt;
  if (when.push_constants && !has_push_constants(pushed, *when.push_constants, push_mask))
    return std::nullopt;
  for (const Expression& condition : conditions)
    if (!condition.holds(groups, pushed)) return std::nullopt;
  Groups replaced = then.groups.value_or(groups);
  for (size_t axis = 0; axis < grid.size(); ++axis)
    if ((replaced[axis] = whole_value(grid[axis], groups, pushed).value_or(0)) == 0)
      return std::nullopt;
  for (const auto& [id, formula] : constants)
    if (!whole_value(formula, groups, pushed)) return std::nullopt;
  return replaced;
}

// A rule matches pipelines whatever their flags and robustness, so it changes those only where its
// two sides differ.
PipelineState ReplaceRule::state_for(const PipelineState& original) const {
  PipelineState state = then.pipeline.value_or(original);
  state.flags = original.flags;
  if (!when.pipeline || !then.pipeline) return state;
  if (when.pipeline->robustness == state.robustness) state.robustness = original.robustness;
  const uint32_t changed = when.pipeline->stage_flags ^ state.stage_flags;
  state.stage_flags = (state.stage_flags & changed) | (original.stage_flags & ~changed);
  if (state.required_subgroup_size != 0)
    state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
  return state;
}

PipelineState ReplaceRule::state_for(const PipelineState& original, const Groups& groups,
                                     ByteView pushed) const {
  PipelineState state = state_for(original);
  for (const auto& [id, formula] : constants) {
    const uint32_t value = whole_value(formula, groups, pushed).value();
    const ByteView bytes = bytes_at(&value, sizeof value);
    state.specialization[id].assign(bytes.begin(), bytes.end());
  }
  return state;
}

bool ReplaceRule::applies_to(const ShapeKey& shape, ByteView pushed) const {
  return matches_pipeline(shape.pipeline.state) &&
         grid_for(shape.groups, shape.groups == kIndirectGroups, pushed);
}

std::string rule_checksum(const ReplaceRule& rule) {
  return checksum_of(json_without_checksum(rule));
}

Json rule_to_json(const ReplaceRule& rule) {
  Json json = json_without_checksum(rule);
  const std::string checksum = checksum_of(json);
  json["checksum"] = checksum;
  return json;
}

ReplaceRule rule_from_json(const Field& field) {
  if (const auto sum = field.find("checksum"); sum && sum->string() != checksum_of(field.json()))
    field.fail("does not match its checksum, so it was damaged or edited");
  ReplaceRule rule{read_side(field["when"]), read_side(field["then"])};
  if (const auto mask = field["when"].find("push_mask")) {
    rule.push_mask = mask->hex(kMaxPushBytes);
    if (rule.push_mask.size() != rule.when.push_constants.value_or(Bytes()).size())
      mask->fail("is not as long as push_constants");
  }
  rule.conditions = read_expressions(field["when"].find("conditions"));
  rule.grid = read_expressions(field["then"].find("grid"));
  if (!rule.grid.empty() && rule.grid.size() != 3)
    field["then"]["grid"].fail("does not have three formulas");
  if (const auto constants = field["then"].find("constants"))
    for (const auto& [id, formula] : constants->members()) {
      if (parse_unsigned(id).value_or(UINT64_MAX) > UINT32_MAX)
        formula.fail("has no id as its key");
      rule.constants[*parse_unsigned(id)] = Expression::from_json(formula);
    }
  if (const auto code = field["then"].find("code")) rule.code = to_hex(code->hex(8));
  if (const auto basis = field.find("basis")) {
    rule.basis = from_name<Basis>(basis->string());
    if (!rule.basis) basis->fail("is not a basis that this vkreplay knows");
  }
  return rule;
}

}  // namespace vkr
