// Compiles shaders for their statistics, in a worker that starts as the route says. The drm-shim
// must be preloaded, and another Mesa may need other libraries.
#pragma once

#include "common/format/shader.h"
#include "replay/model/stats.h"
#include "replay/worker/options.h"

namespace vkr {

struct CompileItem {
  const Capture* capture;
  const Shader* shader;
};

// Returns an entry for each item. With no items it returns one entry, which only tells whether the
// route leads to its device.
std::vector<StatsEntry> run_compile_job(const process::Route& route, const ReplayOptions& options,
                                        std::span<const CompileItem> items);

}  // namespace vkr
