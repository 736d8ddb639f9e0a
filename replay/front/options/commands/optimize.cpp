#include "replay/commands/optimize.h"

#include "replay/front/options/shared.h"
#include "replay/report/optimize_text.h"

namespace vkr::options {

Command optimize_command() {
  Command command(Topic::kOptimizing, "optimize",
                  "Search an application's costliest shaders, and keep what makes it faster",
                  "vkreplay optimize -o tuned -- llama-bench -m model.gguf");
  auto& request = command.make<commands::OptimizeRequest>();
  command.application_help = kApplicationHelp;
  command
      .path(ValueKind::kOutputPath, "-o,--output", "DIR",
            "The folder for the changes. An earlier one is added to. Captures go in DIR.captures",
            request.output)
      .mandatory();
  command.number("--time-limit", "SECONDS", "About how long to take (default 300)",
                 request.time_limit_s, positive_number);
  command.flag("--exact", "Allow only bit-exact changes", request.exact);
  command
      .option(ValueKind::kText, "--accept", "ID",
              "Vouch for a suggestion, and make it a change. The application may then be left out",
              [&](Value id) { request.accepted.emplace_back(id); })
      .as_list_parameter("accept");
  command.flag("--everywhere", "Apply what --accept names to every dispatch of its pipeline",
               request.everywhere);
  add_description_option(command, request.description_files);
  add_no_rewrites_option(command, request.search.tries_rewrites);
  command.flag("--restart", "Measure again the candidates that an earlier run has tried",
               request.search.restart);
  add_no_wall_time_option(command, request.trial.times_wall);
  add_selector_options(command, request.selector);
  add_window_options(command, request.trial.window);
  add_comparison_options(command, request.search.comparison);
  add_allow_suspect_option(command, request.search.allow_suspect);
  for (Option& option : command.options)
    if (option.group.starts_with("Tolerance"))
      option.group = strf("Tolerance (default: --nmse {})", commands::kDefaultOptimizeNmse);
  command.tools = {
      {.name = "optimize",
       .description = "Profiles the application, tries rewrites and described constants for its "
                      "costliest shaders, "
                      "and keeps the `changes` that win in the "
                      "application. `gpu_time` gives the gain. Next: `apply`. `suggestions` ran "
                      "faster too, but may be wrong on other inputs; read the shader before you "
                      "call `accept_suggestion`.",
       .required = {"application"}},
      {.name = "accept_suggestion",
       .description = "Makes `suggestions` of `optimize` changes that `apply` makes. You vouch "
                      "that the shader is right with them on every input, so read it first.",
       .only = {"output", "accept", "everywhere"},
       .required = {"accept"}}};
  command.execute = [&](Invocation& call) {
    request.trial.application = call.application;
    const OptimizeResult result = commands::optimize(request);
    replace_file(request.output / report::kChangesFile, bytes_of(report::changes_markdown(result)));
    return call.print(result, report::optimize_text);
  };
  return command;
}

}  // namespace vkr::options
