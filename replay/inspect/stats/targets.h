// The GPUs and drivers that `stats` compiles for, and compiling for all of them.
#pragma once

#include "replay/inspect/stats/inputs.h"
#include "replay/inspect/stats/isa_writer.h"
#include "replay/model/stats.h"

namespace vkr {

// A GPU under a driver, and the way to make the driver compile for it.
struct CompileTarget {
  StatsTarget description;
  ReplayOptions options;
  std::optional<process::Route> route;
  std::string why_no_route;
};

// A target for each chip under each driver, in that order. With no chips, the device that is here.
// With no drivers, the system's.
std::vector<CompileTarget> find_targets(const std::vector<std::string>& chips,
                                        std::vector<std::string> drivers,
                                        const ReplayOptions& options);

// A result for each input.
std::vector<ShaderStats> compile_for_targets(const StatsInputs& inputs,
                                             const std::vector<CompileTarget>& targets,
                                             IsaWriter& isa);

}  // namespace vkr
