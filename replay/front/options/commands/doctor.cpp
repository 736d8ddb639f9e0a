#include "replay/commands/doctor.h"

#include "replay/front/options/shared.h"
#include "replay/report/doctor_text.h"

namespace vkr::options {

Command doctor_command() {
  Command command(Topic::kSetup, "doctor",
                  "Check the loader, the layer, the drivers and the compilers", "vkreplay doctor");
  auto& isolation = command.make<process::Isolation>();
  add_driver_option(command, isolation.driver);
  command.tools = {{.name = "doctor",
                    .description = "Checks the Vulkan loader, the drivers, the layer and the "
                                   "shader compilers, and says how to fix what is missing.",
                    .read_only = true}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::doctor(isolation), report::doctor_text);
  };
  return command;
}

}  // namespace vkr::options
