#include "replay/commands/show.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/show_text.h"

namespace vkr::options {

Command show_command() {
  Command command({Job::kWrongOutput, 3}, "show",
                  "Show the values in a capture's bindings, before and after the dispatch",
                  "vkreplay show matvec 2 --shape -1,64 --at 3,0:8\n  vkreplay show matvec "
                  "--edited --npy values");
  auto& request = command.make<commands::ShowRequest>();
  add_capture_argument(command, request.path);
  command
      .text("BINDING", "",
            "One binding, as 2, 0.2, 0.2[5] or its name (default: all, without their values)",
            request.binding)
      .as_parameter("binding");
  add_steps_option(command);
  command.text("--at", "SLICE", "The values to print, such as 100, 100:120 or, with --shape, 3,0:8",
               request.at);
  command.text("--shape", "LENGTHS", "The dimensions of the binding, such as 4,64 or -1,64",
               request.shape);
  command.path(ValueKind::kOutputPath, "--npy", "DIR",
               "Write each binding to this folder as .npy files, and an image also as PNG files",
               request.npy);
  command.flag("--replay",
               "Compare the capture with a replay of its own shader, as on another --driver",
               request.replays);
  const VariantOptions& variants = add_variant_options(command, false);
  add_replay_options(command, request.replay);
  add_tolerance_options(command, request.check);
  command.common = {"--at", "--shape", "--npy", "--replay", "--edited", "--device"};
  command.tools = {
      {.name = "show",
       .description =
           "Shows the values in a capture's bindings before and after the dispatch: range, NaNs, "
           "infinities, a histogram, a slice, and how a variant's differ.",
       .is_listed = true}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    request.replays = request.replays || !request.replay.device.empty() ||
                      !request.replay.isolation.driver.empty();
    return call.print(commands::show(request, call.store),
                      [&](const PerCapture<ShowResult>& result) {
                        return report::show_text(result, !request.binding.empty());
                      });
  };
  return command;
}

}  // namespace vkr::options
