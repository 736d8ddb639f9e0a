// Turns what the engine and the driver know about a replay into parts of results.
#pragma once

#include "replay/model/compiled_shader.h"
#include "replay/model/timing.h"
#include "replay/worker/timing/dispatch_timer.h"

namespace vkr {

constexpr const char* kRunsNothing = "this driver only compiles shaders, and runs nothing";
constexpr const char* kCheckNotAskedFor = "--no-validate was given";

DeviceName device_name(const gpu::PhysicalDevice& device);

// The tolerance and the element types as command-line options. Empty for a bit-exact check.
std::string tolerance_options(const CheckOptions& options);

// `captured_ns` is the captured shader's time in this replay, if it was timed. If that is not its
// time in the application, `notes` gets a warning.
TimingContext describe_timing(Replayer& replayer, const Conditions& conditions,
                              const TimingOptions& options, std::optional<double> captured_ns,
                              Notes& notes);

// The pipeline must have been built to keep its representations, if they are asked for.
CompiledShader describe_pipeline(const gpu::Device& device, const gpu::Pipeline& pipeline,
                                 bool with_representations);

}  // namespace vkr
