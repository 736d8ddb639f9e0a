#include "replay/commands/sanitize.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/sanitize_text.h"

namespace vkr::options {

Command sanitize_command() {
  Command command(Topic::kAnalysing, "sanitize",
                  "Find what is right here and may be wrong on another driver",
                  "vkreplay sanitize matmul --edited");
  auto& request = command.make<AnalysisRequest>();
  const VariantOptions& variants = add_analysis_options(command, request);
  command.tools = {
      {.name = "sanitize",
       .description = "Finds indices and accesses out of bounds, misaligned matrices and exceeded "
                      "limits. These can be right on this driver and wrong on another.",
       .read_only = true}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    return call.print(commands::sanitize(request, call.store), report::sanitize_text);
  };
  return command;
}

}  // namespace vkr::options
