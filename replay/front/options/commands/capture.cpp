#include "replay/commands/capture.h"

#include "replay/front/options/shared.h"
#include "replay/report/capture_text.h"

namespace vkr::options {

Command capture_command() {
  Command command(
      {Job::kOneShader, 1}, "capture",
      "Save a dispatch of an application, or a sequence, and check that it replays",
      "vkreplay capture -o top --top 3 -- llama-bench -m model.gguf\n  vkreplay capture -o matvec "
      "--name 'mul_mat_vec_q6_k*' --stop -- llama-bench -m model.gguf");
  auto& request = command.make<commands::CaptureRequest>();
  command.application_help = kApplicationHelp;
  command
      .path(ValueKind::kOutputPath, "-o,--output", "DIR", "A new folder for the capture or the set",
            request.output)
      .mandatory();
  command.flag("--force",
               "Replace a capture or a set that is there; its edits and history are kept",
               request.force);
  command.flag("--stop", "End the application once the capture is complete", request.run.stop);
  command.flag("--no-validate", "Keep the capture without replaying it", request.prove, false);
  command.flag("--no-trim", "Keep all bound memory, for variants that touch more of it",
               request.trim.drop, false);
  add_hash_outputs_option(command, request.trim.hash_outputs);
  add_selector_options(command, request.run.selector);
  command.integer("--occurrence",
                  "Which matching dispatch, counted from 0 in the order of submission",
                  request.run.occurrence);
  command.flag("--each", "Write a set with one capture for each distinct pipeline and grid",
               request.run.each);
  command.integer(
      "--top",
      "Write a set of so many of the costliest shapes; the application runs two or three times",
      request.run.top, 1, 1000);
  command.integer(
      "--count",
      "Write a sequence: the selected dispatch and those after it on its queue, so many in all",
      request.run.count, 1, kMaxSteps);
  command.flag("--neighbors",
               "Write a sequence of the selected dispatch and those that it overlaps; the "
               "application runs twice",
               request.run.neighbors);
  command.flag("--no-neighbors", "With --top, capture each dispatch without those that it overlaps",
               request.context, false);
  add_window_options(command, request.run.window);
  command.flag("--no-profile", "Do not time the application's dispatches while capturing",
               request.run.profiles, false);
  add_replay_options(command, request.replay);
  command.common = {"--top",        "--name",  "--shader", "--groups",
                    "--occurrence", "--count", "--stop",   "--force"};
  command.tools = {{.name = "capture",
                    .description =
                        "Runs an application, saves a dispatch with its inputs and outputs, and "
                        "proves that it replays. `top` is the usual choice: it saves the costliest "
                        "shapes as a set. Next: `recover_source`.",
                    .is_listed = true,
                    .required = {"application"}}};
  command.execute = [&](Invocation& call) {
    request.run.application = call.application;
    request.run.quiet_stdout = call.json;
    request.run.driver = request.replay.isolation.driver;
    CaptureResult result = commands::capture(request, call.store);
    if (result.error) return call.print_failure(*result.error, field_list(result));
    return call.print(std::move(result), report::capture_text);
  };
  return command;
}

}  // namespace vkr::options
