#pragma once

#include "common/format/selector.h"
#include "replay/commands/stats_limits.h"
#include "replay/engine/options.h"
#include "replay/variant/variant.h"

namespace vkr {

struct StatsRequest {
  Path path;
  std::vector<VariantSpec> variants;
  std::vector<std::string> targets;  // None for the device that is here.
  std::vector<std::string> drivers;
  bool list = false;
  Path baseline;
  StatsLimits limits;
  ReplayOptions replay;
  IsaOptions isa;
  Selector selector;  // Among the captures of a set.
};

Result stats(const StatsRequest& request);

}  // namespace vkr
