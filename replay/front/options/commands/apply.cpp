#include "replay/commands/apply.h"

#include "replay/front/options/shared.h"
#include "replay/process/progress.h"
#include "replay/report/apply_text.h"

namespace vkr::options {

Command apply_command() {
  Command command({Job::kFaster, 2}, "apply",
                  "Run an application with the changes that `optimize` found",
                  "vkreplay apply tuned -- llama-server -m model.gguf");
  auto& request = command.make<commands::ApplyRequest>();
  command.application_help = kApplicationHelp;
  command
      .path(ValueKind::kInputPath, "DIR", "",
            "A folder from `optimize` or from `try --keep`, or a pack of one", request.folder)
      .mandatory()
      .as_parameter("folder");
  add_driver_option(command, request.run.driver);
  command.common = {"--driver"};
  command.tools = {{.name = "apply",
                    .description =
                        "Runs the application with a folder from `optimize`. Its "
                        "`exit_status` is the application's, and `last_output` the end of what it "
                        "printed. `replaced` counts the dispatches that ran a change.",
                    .is_listed = true,
                    .required = {"application"}}};
  command.execute = [&](Invocation& call) {
    request.run.arguments = call.application;
    request.run.quiet_stdout = call.json;
    // Without --json, stdout is the application's alone.
    const commands::ApplyResult result = commands::apply(request, call.store);
    for (const std::string& line : report::apply_lines(result)) process::print_message(line);
    return call.print(result, [](const auto&) { return std::string(); });
  };
  return command;
}

}  // namespace vkr::options
