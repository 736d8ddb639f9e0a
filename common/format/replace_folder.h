// The folder that VKREPLAY_REPLACE names. The layer and the program read it through these
// functions alone, so both refuse the same files. docs/capture-format.md describes them.
#pragma once

#include <set>

#include "common/format/replace_rules.h"
#include "common/os/files.h"

namespace vkr {

// Only `optimize` writes this file.
constexpr const char* kOptimizedFile = "optimize.json";

struct ShaderRule {
  std::string shader;  // The hash of the application's shader.
  ReplaceRule rule;
  // What runs in place of that shader. It is null if the rule keeps the application's SPIR-V.
  std::shared_ptr<const Words> code;

  // Makes `spirv` the rule's own code.
  void set_code(const Words& spirv);
};

Path rules_file(const Path& folder, const std::string& shader);
// The hashes of the shaders for which the folder has a file.
std::set<std::string> replaced_shaders(const Path& folder);
// The rules for a shader, of which the first that matches applies. Throws if a file that they need
// is damaged or missing, or if they have no basis.
std::vector<ShaderRule> read_shader_rules(const Path& folder, const std::string& shader);
// The line that tells the user of such an error.
inline std::string own_shader_runs(const std::string& problem) {
  return "the application's own shader runs, because " + problem;
}
// Afterwards the folder has these rules and no others. They are tied to the folder's device, if it
// has one.
void write_rules(const Path& folder, const std::vector<ShaderRule>& rules);

// Reads the rule's own code, if it has any. Throws if that does not have its hash.
ShaderRule with_stored_code(const Path& folder, const std::string& shader, const ReplaceRule& rule);
void store_code(const Path& folder, const ShaderRule& rule);
// The user's code for every dispatch of a shader is named after that shader. It is then right even
// without its rule. Any other code is in code/.
Path code_file(const Path& folder, const std::string& shader, const ReplaceRule& rule);

// A folder of replacements may be tied to one device and driver, by its file device.json. The layer
// ignores the folder on any other.
struct DeviceTie {
  static DeviceTie of(const DeviceInfo& device) {
    return {device.name, device.driver_name, device.driver_info, device.driver_version};
  }
  std::string text() const;
  bool operator==(const DeviceTie&) const = default;

  std::string name;
  std::string driver_name;
  std::string driver_info;
  uint32_t driver_version = 0;
};

std::optional<DeviceTie> read_device_tie(const Path& folder);
void write_device_tie(const Path& folder, const DeviceTie& tie);

}  // namespace vkr
