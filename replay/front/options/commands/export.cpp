#include "replay/commands/export.h"

#include "replay/front/options/shared.h"
#include "replay/report/find_text.h"

namespace vkr::options {

Command export_command() {
  Command command({Job::kWrongOutput, 4}, "export",
                  "Write a reproducer for a bug report: one C++ file, the shader and the data",
                  "vkreplay export bad -o report --reduce");
  auto& request = command.make<commands::ExportRequest>();
  add_capture_argument(command, request.path);
  add_steps_option(command);
  command
      .path(ValueKind::kOutputPath, "-o,--output", "OUT", "A new folder for the reproducer",
            request.output)
      .mandatory();
  command.option(ValueKind::kText, "--reference", "ICD.json|original",
                 "Expect the output of this driver, or of the original of a replaced shader "
                 "(default: the captured output)",
                 [&](Value text) { request.reference = path_value(text); });
  command.flag("--reduce", "First shrink the grid and zero inputs, as long as the failure stays",
               request.reduces);
  command.flag("--no-sanitize", "Do not run `sanitize` for the README's list of findings",
               request.skips_sanitize);
  command.number("--time-limit", "SECONDS",
                 strf("The longest time to reduce for (default {})", request.time_limit_s),
                 request.time_limit_s, positive_number);
  command.number("--nmse", "X",
                 "The normalised mean squared error that the program allows in floats (default: "
                 "none, or rounding against a reference)",
                 request.check.tolerance.nmse);
  add_replay_options(command, request.replay);
  command.common = {"--reduce", "--reference", "--nmse", "--device"};
  command.tools = {{.name = "export",
                    .description =
                        "Writes a folder for a driver's bug tracker: a C++ program that needs only "
                        "the Vulkan loader, the shader, the data and a README.",
                    .is_listed = true}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::export_capture(request, call.store), report::export_text);
  };
  return command;
}

}  // namespace vkr::options
