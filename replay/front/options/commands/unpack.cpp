#include "replay/commands/pack.h"
#include "replay/front/options/command.h"
#include "replay/report/pack_text.h"

namespace vkr::options {

Command unpack_command() {
  Command command({Job::kSharing, 4}, "unpack",
                  "Make a folder of a pack, to edit its source and keep a history",
                  "vkreplay unpack matvec.vkr");
  auto& request = command.make<commands::PackRequest>();
  command.path(ValueKind::kInputPath, "FILE", "", "A pack", request.path)
      .mandatory()
      .as_parameter("pack");
  command.path(ValueKind::kOutputPath, "-o,--output", "DIR",
               "The folder to make (default: the pack's name without its ending)", request.output);
  command.common = {"--output"};
  command.tools = {{.name = "unpack",
                    .description = "Makes a folder of a pack, so that its source can be edited."}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::unpack(request, call.store), report::pack_text);
  };
  return command;
}

}  // namespace vkr::options
