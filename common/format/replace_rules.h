// <shader hash>.json in the folder of VKREPLAY_REPLACE: which dispatches change, and how.
#pragma once

#include "common/format/capture.h"
#include "common/os/files.h"

namespace vkr {

struct ReplaceRule {
  // What a dispatch has, or is to have. What is left out may be anything, or stays as it is.
  struct Side {
    std::optional<PipelineState> pipeline;
    std::optional<Groups> groups;
    std::optional<Bytes> push_constants;

    bool operator==(const Side&) const = default;
  };
  Side when;
  Side then;

  bool operator==(const ReplaceRule&) const = default;
};

std::vector<ReplaceRule> read_replace_rules(const Path& file);
void write_replace_rules(const Path& file, const std::vector<ReplaceRule>& rules);

}  // namespace vkr
