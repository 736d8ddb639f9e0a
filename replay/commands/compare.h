#pragma once

#include "common/format/selector.h"
#include "replay/commands/contest.h"

namespace vkr {

struct CompareRequest {
  Path path;
  std::vector<VariantSpec> variants;  // If there are none: the edited source.
  Selector selector;                  // Among the captures of a set.
  ContestOptions contest;
  std::optional<double> max_slowdown;  // A share.
  bool keep_history = true;
};

Result compare(const CompareRequest& request);

// Changes whenever a file that the comparison reads does.
std::string inputs_fingerprint(const CompareRequest& request);

}  // namespace vkr
