// Compiling shaders for their statistics in a new process of vkreplay, since the drm-shim must be
// preloaded and another Mesa may need other libraries.
#pragma once

#include "common/format/shader.h"
#include "replay/commands/result.h"
#include "replay/engine/options.h"
#include "replay/process/radv.h"

namespace vkr {

constexpr const char* kCompileJobCommand = "internal-compile";

struct CompileItem {
  const Capture* capture;
  const Shader* shader;
};

// An entry for each item, with its "device", "statistics", "representations" and "notes", or else
// its "error". With no items, one entry that only tells whether the route leads to its device.
std::vector<Json> run_compile_job(const process::Route& route, const ReplayOptions& options,
                                  std::span<const CompileItem> items);

// The other process's side.
Result do_compile_job(const Path& job_file);

}  // namespace vkr
