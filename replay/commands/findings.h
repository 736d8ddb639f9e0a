// What the engine finds, as parts of results.
#pragma once

#include "replay/commands/result.h"
#include "replay/engine/checker.h"
#include "replay/engine/dispatch_timer.h"
#include "replay/measure/paired_timing.h"

namespace vkr {

constexpr const char* kRunsNothing = "this driver only compiles shaders, and runs nothing";

Json device_json(const gpu::PhysicalDevice& device);
Json check_json(const Check& check);
Json not_checked_json(const std::string& reason);
// For a check that was asked for.
ExitStatus status_of_check(const Json& check);
// As on the command line, or empty.
std::string tolerance_options(const CheckOptions& options);
const char* pace_name(measure::SpeedVerdict pace);
Json summary_json(const measure::Summary& summary);
// Sets json["conditions"] and json["in_application"], and notes where the captured shader's time in
// replay, if that is given, is not the application's.
void add_conditions(Json& json, Replayer& replayer, const Conditions& conditions,
                    const TimingOptions& options, std::optional<double> captured_ns);

// Sets json["statistics"]; and for a pipeline that kept them, json["representations"], which
// an IsaWriter is to take out again.
void add_statistics(Json& json, const gpu::Device& device, const gpu::Pipeline& pipeline,
                    bool with_representations);

}  // namespace vkr
