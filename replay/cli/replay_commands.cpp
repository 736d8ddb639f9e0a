// The commands that replay one shader.
#include "replay/cli/options.h"
#include "replay/commands/check.h"
#include "replay/commands/compile_job.h"
#include "replay/commands/run.h"
#include "replay/commands/stats.h"
#include "replay/report/report.h"

namespace vkr::cli {

Command run_command() {
  const auto shared = std::make_shared<RunRequest>();
  const auto variants = std::make_shared<VariantOptions>();
  RunRequest& request = *shared;
  Command command{"run", "Replay a capture: check it, time it, and show the driver's statistics",
                  "vkreplay run matvec --spirv edited.spv --bytes 13.8e6"};
  add_capture_argument(command, request.path);
  command.flag("--no-validate", "Skip the output check", request.check.enabled, false);
  command.option("--dump-outputs", "DIR", "Write each output binding's raw bytes to a file",
                 [&](Value text) { request.dump_outputs = path_value(text); });
  command.option("--flops", "N", "Operations in one dispatch, for GFLOP/s",
                 [&](Value text) { request.flops = real_number(text); });
  command.option("--bytes", "N", "Bytes that one dispatch moves, for GB/s",
                 [&](Value text) { request.bytes = real_number(text); });
  add_isa_options(command, request.isa, false);
  command.flag("--counters", "Read the hardware's counters, in runs of their own",
               request.counters);
  command.option("--rgp", "FILE", "Write RADV's trace of the dispatch, for Radeon GPU Profiler",
                 [&](Value text) { request.rgp = output_value(text, "B00P"); });
  command.option("--frames", "N", "End with N dispatches of a frame each, for frame-based tools",
                 [&](Value text) { request.frames = whole_number(text, 1); });
  variants->add_to(command, false);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay);
  add_timing_options(command, request.timing);
  command.option("--placements", "N",
                 "Time it in N fresh allocations, to show how much that matters",
                 [&](Value text) { request.placements = whole_number(text, 1, 100); });
  add_tolerance_options(command, request.check);
  command.execute = [shared, variants](const Invocation&) {
    shared->variant = variants->single();
    return run(*shared);
  };
  command.text = report::run_text;
  return command;
}

Command stats_command() {
  const auto shared = std::make_shared<StatsRequest>();
  const auto variants = std::make_shared<VariantOptions>();
  StatsRequest& request = *shared;
  Command command{"stats",
                  "Show the driver's statistics and ISA, also for AMD GPUs that are not here",
                  "vkreplay stats matmul --edited --target navi21 --target gfx1151 --isa-diff"};
  command.option("DIR", "", "A capture, a set, a .spv file or a folder of them",
                 [&](Value text) { request.path = path_value(text); });
  command
      .option("--target", "GPU", "Compile with RADV for this chip or gfx name; may be repeated",
              [&](Value text) {
                for (const std::string& name : split(text, ", ")) request.targets.push_back(name);
              })
      .repeats = true;
  command.flag("--list", "List the targets that work with each driver", request.list);
  add_isa_options(command, request.isa, true);
  command.group = "Limits (exit status 1)";
  StatsLimits& limits = request.limits;
  command.option("--baseline", "PATH",
                 "Compare with an earlier `stats --json`, or with another DIR",
                 [&](Value text) { request.baseline = path_value(text); });
  command.option("--max-vgprs", "N", "At most this many VGPRs",
                 [&](Value text) { limits.vgprs = whole_number(text); });
  command.option("--max-spills", "N", "At most this many spilled registers",
                 [&](Value text) { limits.spills = whole_number(text); });
  command.option("--max-vgpr-gain", "N", "At most this many VGPRs more than before",
                 [&](Value text) { limits.vgpr_gain = whole_number(text); });
  command.flag("--no-new-spills", "No spills in a shader that had none", limits.no_new_spills);
  variants->add_to(command, true);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay, &request.drivers);
  command.execute = [shared, variants](const Invocation&) {
    shared->variants = variants->all();
    return stats(*shared);
  };
  command.text = report::stats_text;
  return command;
}

Command compile_job_command() {
  const auto job = std::make_shared<Path>();
  Command command{kCompileJobCommand};
  command.option("JOB", "", "", [job](Value text) { *job = text; }).required = true;
  command.execute = [job](const Invocation&) { return do_compile_job(*job); };
  command.text = json_text;
  return command;
}

Command check_command() {
  const auto shared = std::make_shared<CheckRequest>();
  const auto variants = std::make_shared<VariantOptions>();
  const auto junit = std::make_shared<Path>();
  CheckRequest& request = *shared;
  Command command{"check", "Check the outputs of captures, for CI",
                  "vkreplay check captures/ --junit results.xml"};
  Option& paths = command.option("DIR", "", "Captures, or sets of them",
                                 [&](Value text) { request.paths.push_back(path_value(text)); });
  paths.required = paths.repeats = true;
  command.option("--junit", "FILE", "Write JUnit XML",
                 [junit](Value text) { *junit = output_value(text, "<testsuite"); });
  variants->add_to(command, false);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay, &request.drivers);
  add_tolerance_options(command, request.check);
  command.execute = [shared, variants, junit](const Invocation&) {
    shared->variant = variants->single();
    if (!junit->empty()) make_folders(absolute_path(*junit).parent_path());
    Result result = check(*shared);
    if (!junit->empty()) write_file(*junit, bytes_of(report::check_junit(result.json)));
    return result;
  };
  command.text = report::check_text;
  return command;
}

}  // namespace vkr::cli
