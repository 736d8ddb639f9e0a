// The commands that replay one shader.
#include "replay/cli/options.h"
#include "replay/commands/check.h"
#include "replay/commands/run.h"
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
  variants->add_to(command, false);
  add_replay_options(command, request.replay);
  add_timing_options(command, request.timing);
  add_tolerance_options(command, request.check);
  command.execute = [shared, variants](const Invocation&) {
    shared->variant = variants->single();
    return run(*shared);
  };
  command.text = report::run_text;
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
                 [junit](Value text) { *junit = path_value(text); });
  variants->add_to(command, false);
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
