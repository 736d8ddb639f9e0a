// The commands that look inside a shader.
#include "replay/cli/options.h"
#include "replay/commands/branches.h"
#include "replay/commands/pgo.h"
#include "replay/commands/sanitize.h"
#include "replay/report/report.h"

namespace vkr::cli {
namespace {

constexpr const char* kNoSourceHelp =
    "Take the captured SPIR-V as it is, without lines from DIR/source/";

// lavapipe can take a minute to compile a large shader that is instrumented.
constexpr double kTimeoutS = 600;

Command probe_command(Command command, Result (*operation)(const ProbeRequest&)) {
  const auto request = std::make_shared<ProbeRequest>();
  const auto variants = std::make_shared<VariantOptions>();
  request->replay.isolation.timeout_s = kTimeoutS;
  add_capture_argument(command, request->path);
  command.flag("--no-source", kNoSourceHelp, request->use_source, false);
  command.flag("--overhead", "Also time the shader with and without instrumentation",
               request->overhead);
  variants->add_to(command, false);
  add_set_options(command, request->selector);
  add_replay_options(command, request->replay);
  add_tolerance_options(command, request->check);
  command.execute = [request, variants, operation](const Invocation&) {
    request->variant = variants->single();
    return operation(*request);
  };
  return command;
}

}  // namespace

Command branches_command() {
  Command command = probe_command(
      {"branches", "Count branches and loops: hot lines, dead code, divergence, idle lanes",
       "vkreplay branches matvec"},
      branches);
  command.text = report::branches_text;
  return command;
}

Command sanitize_command() {
  Command command =
      probe_command({"sanitize", "Find what is right here and may be wrong on another driver",
                     "vkreplay sanitize matmul --edited"},
                    sanitize);
  command.text = report::sanitize_text;
  return command;
}

Command pgo_command() {
  const auto request = std::make_shared<PgoRequest>();
  request->progress = print_progress;
  request->contest.replay.isolation.timeout_s = kTimeoutS;
  Command command{"pgo", "Try the compiler hints that the branch profile suggests",
                  "vkreplay pgo matvec -o best.spv"};
  add_capture_argument(command, request->path);
  command.option(
      "-o,--output", "FILE", "Where the best SPIR-V goes (default: DIR/pgo.spv)",
      [request](Value text) { request->output = output_value(text, "\x03\x02\x23\x07"); });
  command.option("--max-candidates", "N", "Try the hottest N hints (default 12)",
                 [request](Value text) { request->max_candidates = whole_number(text, 1, 1000); });
  command.flag("--no-source", kNoSourceHelp, request->use_source, false);
  add_contest_options(command, request->contest);
  command.execute = [request](const Invocation&) { return pgo(*request); };
  command.text = report::pgo_text;
  return command;
}

}  // namespace vkr::cli
