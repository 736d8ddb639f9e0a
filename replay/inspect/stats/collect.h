// Collects the driver's statistics for shaders and their variants, and applies limits to them.
#pragma once

#include "replay/inspect/stats/inputs.h"
#include "replay/inspect/stats/limits.h"
#include "replay/worker/options.h"

namespace vkr {

struct StatsRequest {
  Path path;
  std::vector<VariantSpec> variants;
  std::vector<std::string> targets;  // Chips. With none, the device that is here is used.
  std::vector<std::string> drivers;
  Path baseline;
  StatsLimits limits;
  ReplayOptions replay;
  IsaOptions isa;
  Selector selector;  // Chooses among the captures of a set.
};

StatsResult collect_stats(const StatsRequest& request, CaptureStore& store);

}  // namespace vkr
