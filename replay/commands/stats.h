// `vkreplay stats`: the driver's statistics and ISA, also for AMD GPUs that are not here.
#pragma once

#include "replay/inspect/stats/collect.h"

namespace vkr::commands {

StatsResult stats(const StatsRequest& request, CaptureStore& store);

// For --list: the targets that work with each driver.
TargetList list_targets(const StatsRequest& request);

}  // namespace vkr::commands
