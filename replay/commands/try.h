#pragma once

#include "replay/commands/compare.h"
#include "replay/profile/ranking.h"

namespace vkr {

struct TryRequest {
  CompareRequest compare;  // With one variant at most.
  std::vector<std::string> application;
  uint64_t rounds = 8;
  bool light = false;
  bool times_wall = true;
  measure::Window window;
  Path keep;  // A folder to leave the files for VKREPLAY_REPLACE in.
  std::function<void(const std::string&)> progress;
};

Result try_variant(const TryRequest& request);

}  // namespace vkr
