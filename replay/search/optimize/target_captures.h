// Gives each target a proved capture in a folder. Captures that are there already are
// used.
#pragma once

#include "replay/search/optimize/workload.h"
#include "replay/worker/options.h"

namespace vkr {

// It is empty if a rule can be made for the shape.
std::string why_no_rule_fits(const ShapeKey& shape);

CaptureRunOptions capture_options(const TrialOptions& options, std::vector<Pick> picks);

constexpr size_t kLeastTargets = 3;
constexpr const char* kNoTimeForCapture = "the time ran out before it was captured";

struct TargetCapture {
  Path path;
  bool is_new = false;  // Otherwise it may be from another workload, with other data.
};

// Returns the capture of each target, or why it has none. Once proving the captures has taken
// `planned_s`, the cheaper targets get none.
std::vector<Measured<TargetCapture>> capture_targets(const std::vector<Target>& targets,
                                                     const Workload& workload,
                                                     const TrialOptions& options,
                                                     const ReplayOptions& replay,
                                                     const Path& folder, double planned_s);

}  // namespace vkr
