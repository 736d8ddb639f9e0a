// Gives each target a proved capture in a folder. Captures that are there already are
// used.
#pragma once

#include "replay/search/optimize/workload.h"
#include "replay/worker/options.h"

namespace vkr {

CaptureRunOptions capture_options(const TrialOptions& options, std::vector<Pick> picks);

struct TargetCapture {
  Path path;
  bool is_new = false;  // Otherwise it may be from another workload, with other data.
};

// Returns the capture of each target, or why it has none.
std::vector<Measured<TargetCapture>> capture_targets(const std::vector<Target>& targets,
                                                     const Workload& workload,
                                                     const TrialOptions& options,
                                                     const ReplayOptions& replay,
                                                     const Path& folder);

}  // namespace vkr
