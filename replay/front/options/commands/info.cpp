#include "replay/commands/info.h"

#include "replay/front/options/shared.h"
#include "replay/report/info_text.h"

namespace vkr::options {

Command info_command() {
  Command command({Job::kOneShader, 11}, "info", "Show what a capture holds; needs no device",
                  "vkreplay info matvec");
  auto& path = command.make<Path>();
  add_capture_argument(command, path);
  add_steps_option(command);
  command.common = {"--steps"};
  command.tools = {
      {.name = "open_capture",
       .description =
           "Shows a capture's bindings, constants, grid, device and time in the application.",
       .read_only = true,
       .only = {"capture", "steps"}}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::info(path, call.store), report::info_text);
  };
  return command;
}

}  // namespace vkr::options
