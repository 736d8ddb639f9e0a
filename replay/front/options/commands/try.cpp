#include "replay/commands/try.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/changes_markdown.h"
#include "replay/report/try_text.h"
#include "replay/store/optimized_folder.h"

namespace vkr::options {

Command try_command() {
  Command command({Job::kOneShader, 5}, "try",
                  "Measure a variant inside the application, with no rebuild",
                  "vkreplay try top --edited --nmse 1e-7 -- llama-bench -m model.gguf -p 0");
  auto& request = command.make<commands::TryRequest>();
  command.application_help = kApplicationHelp;
  add_capture_argument(command, request.compare.path);
  add_steps_option(command);
  command.integer("--rounds", "Runs with each shader (default 8; an interval needs at least 6)",
                  request.rounds, 1, 10'000);
  add_light_option(command, request.trial.light);
  command.flag("--alternate",
               "Let the original and the variant take turns within each run, which is less noisy. "
               "It implies --light",
               request.trial.alternates);
  add_duration_option(command, request.trial.lifetime);
  add_no_wall_time_option(command, request.trial.times_wall);
  command.path(ValueKind::kOutputPath, "--keep", "DIR",
               "Add the variant to this folder from `optimize`, or make one, for `apply`",
               request.keep);
  add_no_validate_option(command, request.compare.comparison.check);
  add_no_history_option(command, request.compare.keep_history);
  const VariantOptions& variants = add_variant_options(command, true);
  add_set_options(command, request.compare.selector);
  add_window_options(command, request.trial.window);
  add_comparison_options(command, request.compare.comparison);
  command.common = {"--edited", "--spec",   "--groups",   "--rewrite", "--nmse",
                    "--keep",   "--rounds", "--duration", "--name"};
  command.tools = {{.name = "try",
                    .description =
                        "Runs the application in turn with the original shader and with a variant "
                        "(by default the edited source), with no rebuild. Gives the change in "
                        "`gpu_time` and `wall_time`, which decides whether an edit helps.",
                    .is_listed = true,
                    .required = {"application"}}};
  command.execute = [&](Invocation& call) {
    request.compare.variants = variants.all();
    request.trial.application = call.application;
    const TryResult result = commands::try_variant(request, call.store);
    if (!request.keep.empty() && is_optimized_folder(request.keep))
      report::write_changes_markdown(request.keep, read_optimized(request.keep));
    return call.print(result, report::try_text);
  };
  return command;
}

}  // namespace vkr::options
