#pragma once

#include "replay/commands/contest.h"

namespace vkr {

struct PgoRequest {
  Path path;
  Path output;  // For the best SPIR-V; if empty, pgo.spv in the capture.
  ContestOptions contest;
  bool use_source = true;
  size_t max_candidates = 12;
  std::function<void(const std::string&)> progress;
};

Result pgo(const PgoRequest& request);

}  // namespace vkr
