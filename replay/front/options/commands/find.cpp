#include "replay/commands/find.h"

#include "replay/front/options/shared.h"
#include "replay/report/find_text.h"

namespace vkr::options {

Command find_command() {
  Command command({Job::kWrongOutput, 1}, "find",
                  "Find the dispatch that makes a run's output wrong, and capture it",
                  "vkreplay find -o bad -- llama-cli -m model.gguf -p Hello -n 64");
  auto& request = command.make<commands::FindRequest>();
  command.application_help = kApplicationHelp;
  command
      .option(ValueKind::kText, "KIND", "",
              "Look only for nan, unstable, differs, hazard, hang, fault, unwritten or misuse "
              "(default: all but differs)",
              [&](Value text) {
                request.kind = static_cast<FaultKind>(choice_index(text, names_of(FaultKind{})));
              })
      .as_parameter("kind");
  command
      .path(ValueKind::kOutputPath, "-o,--output", "DIR",
            "A new folder for the capture of that dispatch", request.output)
      .mandatory();
  command.flag("--inf", "For nan: infinities count too", request.with_infinities);
  command.option(ValueKind::kText, "--reference", "ICD.json|original",
                 "For differs: another driver, or only the originals of the shaders in "
                 "VKREPLAY_REPLACE (default: those originals, and lavapipe for the rest)",
                 [&](Value text) { request.reference = path_value(text); });
  command.number("--time-limit", "SECONDS",
                 strf("After this time, only shapes that are new are replayed (default {})",
                      request.time_limit_s),
                 request.time_limit_s, positive_number);
  add_duration_option(command, request.lifetime);
  add_selector_options(command, request.selector);
  add_skip_options(command, request.skip_s, request.skip_first);
  add_replay_options(command, request.replay);
  add_tolerance_options(command, request.check);
  command.common = {"--inf",  "--reference", "--time-limit", "--duration",
                    "--name", "--skip",      "--nmse"};
  command.tools = {
      {.name = "find",
       .description =
           "Runs an application, and captures the dispatch that is the likeliest cause of "
           "wrong output. Without `kind` it looks for NaNs, shader faults, unwritten "
           "memory, missing barriers, API misuse, unstable output and hangs. `all` "
           "lists each finding, and `skipped` what could not be examined. Next: "
           "`show` or `sanitize`.",
       .is_listed = true,
       .required = {"application"}}};
  command.execute = [&](Invocation& call) {
    request.application = call.application;
    request.quiet_stdout = call.json;
    return call.print(commands::find(request), report::find_text);
  };
  return command;
}

}  // namespace vkr::options
