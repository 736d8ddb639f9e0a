#include "replay/commands/optimize.h"

#include "replay/front/options/shared.h"
#include "replay/report/changes_markdown.h"
#include "replay/report/optimize_text.h"
#include "replay/store/optimized_folder.h"

namespace vkr::options {

Command optimize_command() {
  Command command({Job::kFaster, 1}, "optimize",
                  "Search an application's costliest shaders, and keep what makes it faster",
                  "vkreplay optimize -o tuned -- llama-bench -m model.gguf\n  vkreplay optimize -o "
                  "tuned --load ./requests.sh -- llama-server -m model.gguf");
  auto& request = command.make<commands::OptimizeRequest>();
  command.application_help = kApplicationHelp;
  command
      .path(ValueKind::kOutputPath, "-o,--output", "DIR",
            "The folder for the changes. An earlier one is added to. Captures go in DIR.captures",
            request.output)
      .mandatory();
  command.number("--time-limit", "SECONDS",
                 "How long to take at most (default 300, or 60 with --from)", request.time_limit_s,
                 positive_number);
  command.text("--load", "COMMAND",
               "The application is a server, and this line for the shell gives it the work to time",
               request.trial.lifetime.load);
  add_duration_option(command, request.trial.lifetime);
  command.path(ValueKind::kInputPath, "--from", "FOLDER_OR_PACK",
               "Try the changes of another folder first", request.from);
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
  command.integer("--max-candidates",
                  "Try at most so many sets of constants on a shape (default 1000)",
                  request.search.max_candidates, 1, 100'000);
  add_no_wall_time_option(command, request.trial.times_wall);
  add_selector_options(command, request.selector);
  add_window_options(command, request.trial.window);
  add_comparison_options(command, request.search.comparison);
  add_allow_suspect_option(command, request.search.allow_suspect);
  for (Option& option : command.options)
    if (option.group.starts_with("Tolerance"))
      option.group = strf("Tolerance (default: --nmse {})", commands::kDefaultOptimizeNmse);
  command.common = {"--time-limit", "--load",   "--duration",    "--from", "--exact",
                    "--nmse",       "--accept", "--description", "--name"};
  command.tools = {
      {.name = "optimize",
       .description = "Profiles the application, tries rewrites and described constants for its "
                      "costliest shaders, "
                      "and keeps the `changes` that win in the "
                      "application. `gpu_time` gives the gain. Next: `apply`. `suggestions` ran "
                      "faster too, but may be wrong on other inputs; read the shader before you "
                      "call `accept_suggestion`. Give `load` for a server, or `duration` for "
                      "another program that does not end.",
       .is_listed = true,
       .required = {"application"}},
      {.name = "accept_suggestion",
       .description = "Makes `suggestions` of `optimize` changes that `apply` makes. You vouch "
                      "that the shader is right with them on every input, so read it first.",
       .is_listed = true,
       .only = {"output", "accept", "everywhere"},
       .required = {"accept"}}};
  command.execute = [&](Invocation& call) {
    request.trial.application = call.application;
    const OptimizeResult result = commands::optimize(request);
    if (is_optimized_folder(request.output)) report::write_changes_markdown(request.output, result);
    return call.print(result, report::optimize_text);
  };
  return command;
}

}  // namespace vkr::options
