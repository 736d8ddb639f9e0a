#include "replay/commands/history.h"

#include "replay/front/options/shared.h"
#include "replay/report/history_text.h"

namespace vkr::options {

Command history_command() {
  Command command({Job::kOneShader, 10}, "history", "List a capture's earlier comparisons",
                  "vkreplay history matvec --show 3");
  auto& request = command.make<commands::HistoryRequest>();
  add_capture_argument(command, request.path);
  add_steps_option(command);
  command.integer("--show", "Give the run with this number in full, with its edit", request.show);
  command.common = {"--show"};
  command.tools = {
      {.name = "history",
       .description = "Lists a capture's earlier comparisons, with the edit that each ran.",
       .read_only = true,
       .only = {"capture", "show"}}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::history(request, call.store), report::history_text);
  };
  return command;
}

}  // namespace vkr::options
