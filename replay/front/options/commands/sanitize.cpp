#include "replay/commands/sanitize.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/sanitize_text.h"

namespace vkr::options {

Command sanitize_command() {
  Command command({Job::kWrongOutput, 2}, "sanitize",
                  "Find a shader's out-of-bounds accesses, races and undefined values",
                  "vkreplay sanitize matmul --edited");
  auto& request = command.make<AnalysisRequest>();
  const VariantOptions& variants = add_analysis_options(command, request);
  command.common = {"--edited", "--spec", "--name", "--device"};
  command.tools = {
      {.name = "sanitize",
       .description = "Finds a captured shader's accesses out of bounds, data races, uneven "
                      "barriers, undefined values and unportable arithmetic, each with its line or "
                      "binding. These can be right on this driver and wrong on another.",
       .read_only = true,
       .is_listed = true}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    return call.print(commands::sanitize(request, call.store), report::sanitize_text);
  };
  return command;
}

}  // namespace vkr::options
