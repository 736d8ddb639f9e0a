// Replays one shader on one capture: checks its output, times it, and asks the driver about it.
#pragma once

#include "replay/model/run.h"
#include "replay/source/variant.h"
#include "replay/worker/options.h"

namespace vkr {

struct RunOptions {
  VariantSpec variant;
  ReplayOptions replay;
  CheckOptions check;
  TimingOptions timing;
  IsaOptions isa;
  bool counters = false;
  Path rgp;
  uint64_t frames = 0;
  uint64_t placements = 1;
  Path dump_outputs;
  std::optional<double> flops;
  std::optional<double> bytes;
};

// If `options` asks for ISA, the result has the driver's representations, for an IsaWriter.
CaptureRun run_capture(const CaptureFolder& folder, VariantMaker& maker, const RunOptions& options);

}  // namespace vkr
