// Turns the numbered captures that the layer wrote for a sequence, or for dispatches with their
// neighbors, into the captures that the user asked for.
#pragma once

#include "common/format/sequence.h"
#include "replay/application/capture_run.h"

namespace vkr {

// Consecutive dispatches around a selected one.
struct Neighborhood {
  std::vector<Pick> picks;
  uint32_t selected = 0;  // An index into `picks`, as are the two ends of `overlapping`.
  StepRange overlapping;
};

// With `only_if_overlapping`, a dispatch that overlaps no other stays alone.
std::vector<Neighborhood> find_neighborhoods(const log::Log& log, const std::vector<Pick>& picks,
                                             bool only_if_overlapping);

// `steps` is the folder of the layer's captures. Each throws, naming the cause, if the one capture
// that was asked for cannot be made. They write nothing if the selected dispatch was not captured.
void join_counted_steps(const Path& steps, const CaptureRunOptions& options, CapturingRun& run,
                        const Path& output);
void join_neighborhoods(const Path& steps, const std::vector<Neighborhood>& all,
                        const CaptureRunOptions& options, CapturingRun& run, const Path& output);

}  // namespace vkr
