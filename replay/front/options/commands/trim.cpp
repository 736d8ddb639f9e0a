#include "replay/commands/trim.h"

#include "replay/front/options/shared.h"
#include "replay/report/capture_text.h"

namespace vkr::options {

Command trim_command() {
  Command command({Job::kSharing, 5}, "trim",
                  "Drop the memory that a capture's dispatch does not touch",
                  "vkreplay trim blur --hash-outputs");
  auto& request = command.make<commands::TrimRequest>();
  add_capture_argument(command, request.path);
  add_hash_outputs_option(command, request.options.hash_outputs);
  add_replay_options(command, request.replay);
  command.common = {"--hash-outputs"};
  command.tools = {{.name = "trim",
                    .description =
                        "Makes a capture smaller by dropping the memory that its dispatch does not "
                        "touch. The `capture` tool does this by default."}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::trim_captures(request, call.store), report::trim_text);
  };
  return command;
}

}  // namespace vkr::options
