// Runs a dispatch for other tools to trace: frame-based ones, and Radeon GPU Profiler.
#pragma once

#include "replay/model/run.h"
#include "replay/worker/replayer.h"

namespace vkr {

// Runs the dispatch `count` times, and marks each run as a frame.
Frames run_frames(Replayer& replayer, const Program& program, uint64_t count);

// Has RADV write a trace of one dispatch to `file`. This takes a worker of its own, since
// tracing hides the counters and slows everything.
void trace_with_rgp(const CaptureFolder& folder, const Shader& shader, const ReplayOptions& options,
                    const Path& file);

}  // namespace vkr
