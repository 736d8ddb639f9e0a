#include "common/format/replace_rules.h"

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr {
namespace {

constexpr uint64_t kRulesVersion = 1;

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

}  // namespace

bool ReplaceRule::matches_pipeline(const PipelineState& state) const {
  return !when.pipeline || specialization_key(*when.pipeline) == specialization_key(state);
}

bool ReplaceRule::matches_dispatch(const Groups& groups, bool indirect, ByteView pushed) const {
  if (indirect && (then.groups || when.groups.value_or(kIndirectGroups) != kIndirectGroups))
    return false;
  if (!indirect && when.groups && *when.groups != groups) return false;
  if (!when.push_constants) return true;
  Bytes padded(pushed.begin(), pushed.end());
  padded.resize(when.push_constants->size());
  return padded == *when.push_constants;
}

std::vector<ReplaceRule> read_replace_rules(const Path& file) {
  const Json json = parse_json(read_file(file, kMaxJsonBytes), file.string());
  const Field root(json, file.string());
  root.expect_format("vkreplay-replace", kRulesVersion);
  std::vector<ReplaceRule> rules;
  for (const Field& rule : root["rules"].items())
    rules.push_back({read_side(rule["when"]), read_side(rule["then"])});
  return rules;
}

void write_replace_rules(const Path& file, const std::vector<ReplaceRule>& rules) {
  Json json = {
      {"format", "vkreplay-replace"}, {"version", kRulesVersion}, {"rules", Json::array()}};
  for (const ReplaceRule& rule : rules)
    json["rules"].push_back({{"when", side_json(rule.when)}, {"then", side_json(rule.then)}});
  write_file(file, bytes_of(json_text(json)));
}

}  // namespace vkr
