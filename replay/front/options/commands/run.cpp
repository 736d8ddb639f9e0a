#include "replay/commands/run.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/run_text.h"

namespace vkr::options {

Command run_command() {
  constexpr const char* kRgpMagic = "B00P";
  Command command({Job::kOneShader, 6}, "run",
                  "Replay a capture: check it, time it, and show the driver's statistics",
                  "vkreplay run matvec --spirv edited.spv --bytes 13.8e6");
  auto& request = command.make<commands::RunRequest>();
  add_capture_argument(command, request.path);
  add_steps_option(command);
  add_no_validate_option(command, request.check);
  command.path(ValueKind::kOutputPath, "--dump-outputs", "DIR",
               "Write each output binding's raw bytes to a file in this folder",
               request.dump_outputs);
  command.number("--flops", "N", "The operations in one dispatch, to report GFLOP/s",
                 request.flops);
  command.number("--bytes", "N", "The bytes that one dispatch moves, to report GB/s",
                 request.bytes);
  add_isa_options(command, request.isa, false);
  command.flag("--counters", "Read the hardware's counters, in runs of their own",
               request.counters);
  command.output_file("--rgp", "Write RADV's trace of the dispatch, for Radeon GPU Profiler",
                      request.rgp, kRgpMagic);
  command.integer(
      "--frames",
      "End with so many dispatches that are each marked as a frame, for frame-based tools",
      request.frames, 1);
  const VariantOptions& variants = add_variant_options(command, false);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay);
  add_input_option(command, request.replay);
  add_timing_options(command, request.timing);
  command.integer("--placements",
                  "Time it in so many new allocations, to show how much the placement matters",
                  request.placements, 1, 100);
  add_tolerance_options(command, request.check);
  command.common = {"--edited", "--spirv", "--spec",     "--groups",
                    "--nmse",   "--isa",   "--counters", "--device"};
  command.tools = {{.name = "run",
                    .description = "Replays a capture, checks its output and times it.",
                    .read_only = true}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    return call.print(commands::run(request, call.store), report::run_text);
  };
  return command;
}

}  // namespace vkr::options
