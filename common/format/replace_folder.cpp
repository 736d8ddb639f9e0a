#include "common/format/replace_folder.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/json/json.h"
#include "common/spirv/module.h"

namespace vkr {
namespace {

constexpr const char* kRulesFormat = "vkreplay-replace";
constexpr uint64_t kRulesVersion = 3;
constexpr const char* kTieFile = "device.json";
constexpr const char* kTieFormat = "vkreplay-replace-device";
constexpr uint64_t kTieVersion = 1;

bool is_present(const Path& file) {
  std::error_code ignored;
  return fs::exists(file, ignored);
}

// A driver may crash on a module that is cut short between two instructions.
std::shared_ptr<const Words> read_whole_module(const Path& file) {
  const Words words = spirv::words_from(bytes_of(read_file(file, kMaxShaderBytes)), file.string());
  const spirv::Module module(words, file.string());
  int64_t open_functions = 0;
  bool is_whole = true;
  for (const spirv::Instruction& one : module.instructions()) {
    if (one.op() == spv::OpFunction) ++open_functions;
    if (one.op() == spv::OpFunctionEnd) --open_functions;
    if (one.op() == spv::OpEntryPoint || one.op() == spv::OpFunctionCall)
      is_whole = is_whole && module.definition(one[one.op() == spv::OpEntryPoint ? 2 : 3]).op() ==
                                 spv::OpFunction;
  }
  if (!is_whole || open_functions != 0)
    throw Error::bad_input("{} is cut short: it lacks the end of a function", file.string());
  return std::make_shared<const Words>(words);
}

std::string tie_hash(const DeviceTie& tie) {
  return short_hash(bytes_of(
      strf("{}\n{}\n{}\n{}", tie.name, tie.driver_name, tie.driver_info, tie.driver_version)));
}

// A file that names its shader and its device is of no use for any other.
void expect_own_file(const Field& root, const Path& folder, const std::string& shader) {
  if (const auto own = root.find("shader"); own && own->string() != shader)
    own->fail("is not the hash in the file's name");
  const auto device = root.find("device");
  if (!device) return;
  const std::optional<DeviceTie> tie = read_device_tie(folder);
  if (!tie)
    throw Error::bad_input("{} is missing, so it is not known which device the changes are for",
                           (folder / kTieFile).string());
  if (tie_hash(*tie) != device->string())
    device->fail(strf("is not the device that {} names", kTieFile));
}

// In any other folder, the user has made the changes.
bool is_from_optimize(const Path& folder) {
  return is_present(folder / kOptimizedFile) || is_present(folder / kTieFile);
}

}  // namespace

void ShaderRule::set_code(const Words& spirv) {
  rule.code = short_hash(bytes_of(spirv));
  code = std::make_shared<const Words>(spirv);
}

Path rules_file(const Path& folder, const std::string& shader) {
  return folder / (shader + ".json");
}

std::set<std::string> replaced_shaders(const Path& folder) {
  std::set<std::string> shaders;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string stem = entry.path().stem().string();
    const Path extension = entry.path().extension();
    if (stem.size() == 16 && from_hex(stem) && (extension == ".json" || extension == ".spv"))
      shaders.insert(stem);
  }
  return shaders;
}

Path code_file(const Path& folder, const std::string& shader, const ReplaceRule& rule) {
  if (rule == ReplaceRule{.code = rule.code, .basis = Basis::kVouched})
    return folder / (shader + ".spv");
  return folder / "code" / (rule.code + ".spv");
}

ShaderRule with_stored_code(const Path& folder, const std::string& shader,
                            const ReplaceRule& rule) {
  if (rule.code.empty()) return {shader, rule};
  const Path file = code_file(folder, shader, rule);
  const std::string bytes = read_file(file, kMaxShaderBytes);
  if (short_hash(bytes_of(bytes)) != rule.code)
    throw Error::bad_input("{} is damaged: it does not have the hash that its rule gives",
                           file.string());
  return {shader, rule,
          std::make_shared<const Words>(spirv::words_from(bytes_of(bytes), file.string()))};
}

void store_code(const Path& folder, const ShaderRule& rule) {
  if (rule.rule.code.empty()) return;
  const Path file = code_file(folder, rule.shader, rule.rule);
  make_folders(file.parent_path());
  replace_file(file, bytes_of(*rule.code));
}

std::vector<ShaderRule> read_shader_rules(const Path& folder, const std::string& shader) {
  const Path spirv = folder / (shader + ".spv");
  const Path file = rules_file(folder, shader);
  // By the hash that the rules give.
  std::map<std::string, std::shared_ptr<const Words>> codes{
      {"", is_present(spirv) ? read_whole_module(spirv) : nullptr}};
  if (!is_present(file)) return std::vector<ShaderRule>(codes[""] ? 1 : 0, {shader, {}, codes[""]});

  const Field root = Field::parse(read_file(file, kMaxJsonBytes), file.string());
  root.expect_format(kRulesFormat, kRulesVersion);
  expect_own_file(root, folder, shader);
  std::vector<ShaderRule> rules;
  for (const Field& item : root["rules"].items()) {
    const ReplaceRule rule = rule_from_json(item);
    if (!rule.basis && is_from_optimize(folder))
      throw Error::bad_input(
          "the changes in {} are from vkreplay 0.2.0, which kept them only because they passed "
          "tests; renew them with `vkreplay optimize -o {} -- APP`",
          folder.string(), shell_word(folder.string()));
    if (!codes.contains(rule.code)) codes[rule.code] = with_stored_code(folder, shader, rule).code;
    // A rule that has a basis names its code, and is not right with any other.
    rules.push_back({shader, rule, rule.basis && rule.code.empty() ? nullptr : codes[rule.code]});
  }
  return rules;
}

void write_rules(const Path& folder, const std::vector<ShaderRule>& rules) {
  const std::optional<DeviceTie> tie = read_device_tie(folder);
  std::map<std::string, Json> lists;
  for (const ShaderRule& one : rules) {
    store_code(folder, one);
    lists[one.shader].push_back(rule_to_json(one.rule));
  }
  for (const auto& [shader, list] : lists) {
    Json json = {{"format", kRulesFormat}, {"version", kRulesVersion}, {"shader", shader}};
    if (tie) json["device"] = tie_hash(*tie);
    json["rules"] = list;
    replace_file(rules_file(folder, shader), bytes_of(json_text(json)));
  }
  for (const std::string& shader : replaced_shaders(folder))
    if (!lists.contains(shader)) fs::remove(rules_file(folder, shader));
}

std::string DeviceTie::text() const {
  return strf("{} with {} {}", name, driver_name.empty() ? "driver" : driver_name,
              driver_info.empty() ? strf("{}", driver_version) : driver_info);
}

std::optional<DeviceTie> read_device_tie(const Path& folder) {
  const Path file = folder / kTieFile;
  if (!is_present(file)) return std::nullopt;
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
