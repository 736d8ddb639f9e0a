#include "replay/commands/doctor.h"

#include "replay/front/options/shared.h"
#include "replay/report/doctor_text.h"

namespace vkr::options {

Command doctor_command() {
  Command command({Job::kSetup, 1}, "doctor",
                  "Check the loader, the layer, the drivers and the compilers", "vkreplay doctor");
  auto& isolation = command.make<process::Isolation>();
  add_driver_option(command, isolation.driver);
  auto& registers = command.make<bool>();
  auto& unregisters = command.make<bool>();
  command
      .flag("--register",
            "On Windows, add the layer to the registry, for programs that a launcher starts or "
            "that run as administrator",
            registers)
      .terminal_only();
  command.flag("--unregister", "On Windows, remove the layer from the registry", unregisters)
      .terminal_only();
  command.common = {"--driver", "--register", "--unregister"};
  command.tools = {{.name = "doctor",
                    .description = "Checks the Vulkan loader, the drivers, the layer and the "
                                   "shader compilers, and says how to fix what is missing.",
                    .read_only = true,
                    .is_listed = true}};
  command.execute = [&](Invocation& call) {
    using enum commands::Registration;
    if (registers && unregisters)
      throw Error::bad_input("give --register or --unregister, not both");
    const commands::Registration registration = registers ? kAdd : unregisters ? kRemove : kLeave;
    return call.print(commands::doctor(isolation, registration), report::doctor_text);
  };
  return command;
}

}  // namespace vkr::options
