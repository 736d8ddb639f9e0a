#include "replay/commands/pack.h"

#include "replay/front/options/shared.h"
#include "replay/report/pack_text.h"

namespace vkr::options {

Command pack_command() {
  Command command({Job::kSharing, 3}, "pack",
                  "Put a capture, a set or the changes of a tuned folder in one file",
                  "vkreplay pack matvec -o matvec.vkr");
  auto& request = command.make<commands::PackRequest>();
  add_capture_argument(command, request.path);
  command.path(ValueKind::kOutputPath, "-o,--output", "FILE",
               "The file to write (default: the folder's name and .vkr)", request.output);
  command.flag("--force", "Replace a pack that is there", request.force);
  command.common = {"--output", "--force"};
  command.tools = {
      {.name = "pack",
       .description =
           "Puts a capture, a set or the changes of a tuned folder in one file, for sharing."}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::pack(request, call.store), report::pack_text);
  };
  return command;
}

}  // namespace vkr::options
