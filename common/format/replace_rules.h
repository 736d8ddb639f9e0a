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

  // Whether the rule applies to a pipeline of its shader. This compares SpecializationKeys.
  bool matches_pipeline(const PipelineState& state) const;
  // Whether it applies to a dispatch of such a pipeline. An indirect dispatch has the grid
  // kIndirectGroups, and a rule that changes the grid never applies to it. Push constants beyond
  // the end of `pushed` count as zeros.
  bool matches_dispatch(const Groups& groups, bool indirect, ByteView pushed) const;

  bool operator==(const ReplaceRule&) const = default;
};

std::vector<ReplaceRule> read_replace_rules(const Path& file);
void write_replace_rules(const Path& file, const std::vector<ReplaceRule>& rules);

}  // namespace vkr
