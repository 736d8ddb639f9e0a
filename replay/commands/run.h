#pragma once

#include "common/format/selector.h"
#include "replay/commands/result.h"
#include "replay/engine/options.h"
#include "replay/variant/variant.h"

namespace vkr {

struct RunRequest {
  Path path;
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
  Selector selector;  // Among the captures of a set.
};

Result run(const RunRequest& request);

}  // namespace vkr
