#include "common/format/replace_rules.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr {
namespace {

constexpr uint64_t kRulesVersion = 2;
constexpr const char* kTieFile = "device.json";
constexpr const char* kTieFormat = "vkreplay-replace-device";
constexpr uint64_t kTieVersion = 1;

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
  const Bytes& wanted = *when.push_constants;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const uint8_t given = i < pushed.size() ? pushed[i] : 0;
    if (((given ^ wanted[i]) & (push_mask.empty() ? 0xFF : push_mask[i])) != 0) return false;
  }
  return true;
}

Json rule_to_json(const ReplaceRule& rule) {
  Json json = {{"when", side_json(rule.when)}, {"then", side_json(rule.then)}};
  if (!rule.push_mask.empty()) json["when"]["push_mask"] = to_hex(rule.push_mask);
  if (!rule.code.empty()) json["then"]["code"] = rule.code;
  return json;
}

ReplaceRule rule_from_json(const Field& field) {
  ReplaceRule rule{read_side(field["when"]), read_side(field["then"])};
  if (const auto mask = field["when"].find("push_mask")) {
    rule.push_mask = mask->hex(kMaxPushBytes);
    if (rule.push_mask.size() != rule.when.push_constants.value_or(Bytes()).size())
      mask->fail("is not as long as push_constants");
  }
  if (const auto code = field["then"].find("code")) rule.code = to_hex(code->hex(8));
  return rule;
}

Path rule_code_file(const Path& folder, const ReplaceRule& rule) {
  return folder / "code" / (rule.code + ".spv");
}

std::vector<ReplaceRule> read_replace_rules(const Path& file) {
  const Json json = parse_json(read_file(file, kMaxJsonBytes), file.string());
  const Field root(json, file.string());
  root.expect_format("vkreplay-replace", kRulesVersion);
  std::vector<ReplaceRule> rules;
  for (const Field& rule : root["rules"].items()) rules.push_back(rule_from_json(rule));
  return rules;
}

void write_replace_rules(const Path& file, const std::vector<ReplaceRule>& rules) {
  // A layer that knows only version 1 can then use every file that needs no more.
  const bool fits_version_1 = std::ranges::all_of(
      rules, [](const ReplaceRule& rule) { return rule.push_mask.empty() && rule.code.empty(); });
  Json json = {{"format", "vkreplay-replace"},
               {"version", fits_version_1 ? 1 : kRulesVersion},
               {"rules", Json::array()}};
  for (const ReplaceRule& rule : rules) json["rules"].push_back(rule_to_json(rule));
  replace_file(file, bytes_of(json_text(json)));
}

std::string DeviceTie::text() const {
  return strf("{} with {} {}", name, driver_name.empty() ? "driver" : driver_name,
              driver_info.empty() ? strf("{}", driver_version) : driver_info);
}

std::optional<DeviceTie> read_device_tie(const Path& folder) {
  const Path file = folder / kTieFile;
  if (std::error_code ignored; !fs::exists(file, ignored)) return std::nullopt;
  const Field root = Field::parse(read_file(file, kMaxJsonBytes), file.string());
  root.expect_format(kTieFormat, kTieVersion);
  return DeviceTie{root["name"].string(), root["driver_name"].string(),
                   root["driver_info"].string(), root["driver_version"].u32()};
}

void write_device_tie(const Path& folder, const DeviceTie& tie) {
  replace_file(folder / kTieFile, bytes_of(json_text({{"format", kTieFormat},
                                                      {"version", kTieVersion},
                                                      {"name", tie.name},
                                                      {"driver_name", tie.driver_name},
                                                      {"driver_info", tie.driver_info},
                                                      {"driver_version", tie.driver_version}})));
}

}  // namespace vkr
