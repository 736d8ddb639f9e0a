// Compiles shaders for their statistics in a new process of vkreplay. A forked child would not do:
// the drm-shim must be preloaded, and another Mesa may need other libraries.
#pragma once

#include "common/format/shader.h"
#include "replay/engine/options.h"
#include "replay/results/stats.h"

namespace vkr {

// The hidden command that the new process runs.
constexpr const char* kCompileJobCommand = "internal-compile";

struct CompileItem {
  const Capture* capture;
  const Shader* shader;
};

// Returns an entry for each item. With no items it returns one entry, which only tells whether the
// route leads to its device.
std::vector<StatsEntry> run_compile_job(const process::Route& route, const ReplayOptions& options,
                                        std::span<const CompileItem> items);

struct CompileJobResult : Result {
  std::vector<StatsEntry> entries;

  void fields(Fields& f) { f.key("entries", entries); }
};

// In the new process: does the job that run_compile_job() has written to this file.
CompileJobResult do_compile_job(const Path& job_file);

}  // namespace vkr
