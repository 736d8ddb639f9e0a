// What `run` can do beside checking and timing, each in runs of its own.
#pragma once

#include "replay/commands/result.h"
#include "replay/engine/footprint.h"

namespace vkr {

// Sets json["counters"]. `effects` is absent where the driver runs nothing.
void add_counters(Json& json, Replayer& replayer, const Program& program,
                  const std::optional<MemoryEffects>& effects, const TimingOptions& timing);

Json run_frames(Replayer& replayer, const Program& program, uint64_t count);

// In a process of its own: tracing hides the counters, and slows everything.
void trace_with_rgp(const CaptureFolder& folder, const Shader& shader, const ReplayOptions& options,
                    const Path& file);

}  // namespace vkr
