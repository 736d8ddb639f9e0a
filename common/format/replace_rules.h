// The rules that say which dispatches of a shader are replaced, and what changes in them. They are
// stored as <shader hash>.json in the folder that VKREPLAY_REPLACE names.
#pragma once

#include "common/format/keys.h"
#include "common/os/files.h"

namespace vkr {

struct ReplaceRule {
  // In `when`, a member that is left out matches anything. In `then`, it keeps the application's
  // value.
  struct Side {
    std::optional<PipelineState> pipeline;
    std::optional<Groups> groups;
    std::optional<Bytes> push_constants;

    bool operator==(const Side&) const = default;
  };
  Side when;
  Side then;
  // The bits of `when.push_constants` that must match. If it is empty, all must.
  Bytes push_mask;
  // The hash of this rule's own SPIR-V, which is in rule_code_file(). It may be empty.
  std::string code;

  // Whether the rule applies to a pipeline of its shader. This compares SpecializationKeys.
  bool matches_pipeline(const PipelineState& state) const;
  // Whether it applies to a dispatch of such a pipeline. An indirect dispatch has the grid
  // kIndirectGroups, and a rule that changes the grid never applies to it. Push constants beyond
  // the end of `pushed` count as zeros.
  bool matches_dispatch(const Groups& groups, bool indirect, ByteView pushed) const;

  bool operator==(const ReplaceRule&) const = default;
};

Json rule_to_json(const ReplaceRule& rule);
ReplaceRule rule_from_json(const Field& field);
Path rule_code_file(const Path& folder, const ReplaceRule& rule);

std::vector<ReplaceRule> read_replace_rules(const Path& file);
void write_replace_rules(const Path& file, const std::vector<ReplaceRule>& rules);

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
