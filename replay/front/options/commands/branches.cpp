#include "replay/commands/branches.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/branches_text.h"

namespace vkr::options {

Command branches_command() {
  Command command({Job::kOneShader, 8}, "branches",
                  "Count branches and loops: hot lines, dead code, divergence, idle lanes",
                  "vkreplay branches matvec");
  auto& request = command.make<AnalysisRequest>();
  const VariantOptions& variants = add_analysis_options(command, request);
  command.common = {"--edited", "--spec", "--name"};
  command.tools = {{.name = "branches",
                    .description = "Counts where invocations go at each branch and loop, where "
                                   "subgroups diverge, and how often each line of source runs.",
                    .read_only = true,
                    .answer = Tool::Answer::kHottestFirst}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    return call.print(commands::branches(request, call.store), report::branches_text);
  };
  return command;
}

}  // namespace vkr::options
