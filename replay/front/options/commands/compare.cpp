#include "replay/commands/compare.h"

#include <algorithm>

#include "replay/compare/plan_file.h"
#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/compare_text.h"

namespace vkr::options {

namespace {

// Adds what the files say to what the options say, and decides whether variants replace steps.
void add_plans(const std::vector<Path>& files, std::optional<StepRange>& steps,
               CompareRequest& request) {
  for (const Path& file : files) {
    const Plan plan = read_plan(file);
    if (steps && plan.steps && *steps != *plan.steps)
      throw Error::bad_input("{} is for steps {}, and the other variants are for steps {}",
                             file.string(), plan.steps->text(), steps->text());
    if (plan.steps) steps = plan.steps;
    request.scratch.insert(request.scratch.end(), plan.scratch.begin(), plan.scratch.end());
    request.variants.push_back(plan.variant);
  }
  request.replaces_steps =
      (steps && steps->size() > 1) || !request.scratch.empty() || !files.empty() ||
      std::ranges::any_of(request.variants, [](const VariantSpec& variant) {
        return !variant.binds.empty() || !variant.then.empty() || variant.base_step;
      });
}

}  // namespace

Command compare_command() {
  Command command({Job::kOneShader, 3}, "compare",
                  "Check variants, and time them against the captured shader",
                  "vkreplay compare matvec --edited --nmse 1e-7\n  vkreplay compare matvec a.spv "
                  "b.comp --vs --spec 0=64");
  auto& request = command.make<CompareRequest>();
  auto& watches = command.make<bool>();
  auto& markdown = command.make<bool>();
  auto& plans = command.make<std::vector<Path>>();
  add_capture_argument(command, request.path);
  add_steps_option(
      command, "The step or steps of a sequence whose place each variant takes, counted from 0");
  command.flag("--watch", "Compare again whenever a source file is saved", watches).terminal_only();
  command.flag("--markdown", "Print a table for a pull request", markdown).terminal_only();
  command.number("--max-slowdown", "PERCENT",
                 "Exit with 1 if a variant is slower by more than this percentage",
                 request.max_slowdown, percentage);
  add_no_history_option(command, request.keep_history);
  add_no_validate_option(command, request.comparison.check);
  add_input_option(command, request.comparison.replay);
  add_isa_options(command, request.comparison.isa, true);
  VariantOptions& variants = add_variant_options(command, true);
  variants.add_step_options(command);
  command
      .option(ValueKind::kText, "--scratch", "[STEP:]BINDING",
              "Memory that the steps write, and whose contents no longer matter",
              [&](Value text) { request.scratch.push_back(text); })
      .as_list_parameter("scratch");
  command
      .option(ValueKind::kInputPath, "--plan", "FILE",
              "A file with the steps, the scratch memory and the shaders of a variant",
              [&](Value text) { plans.push_back(path_value(text)); })
      .as_list_parameter("plans");
  add_set_options(command, request.selector);
  add_comparison_options(command, request.comparison);
  command.common = {"--edited", "--glsl", "-D",      "--spec",     "--groups", "--rewrite",
                    "--vs",     "--nmse", "--watch", "--isa-diff", "--name"};
  command.tools = {{.name = "compare",
                    .description =
                        "Checks variants (by default the edited source) against the application's "
                        "output and on other inputs, and times the right ones against the captured "
                        "shader. Each gets a `status` (ok, suspect, wrong, failed or not-checked), "
                        "time_ratio (below 1 is faster) and a verdict (faster, slower, same or "
                        "unsure). `findings` say why one is suspect. Confirm a win with `try`.",
                    .is_listed = true,
                    .several_variants = true}};
  command.execute = [&, steps = command.steps](Invocation& call) {
    if (call.json && (watches || markdown))
      throw Error::bad_input("--json goes with neither --watch nor --markdown");
    // The history holds times and verdicts on the captured input.
    if (!request.comparison.replay.input.empty()) request.keep_history = false;
    request.variants = variants.all();
    add_plans(plans, *steps, request);
    call.store.choose_steps(*steps);
    const auto show = [&](CompareResult result) {
      return call.print(std::move(result),
                        markdown ? report::compare_markdown : report::compare_text);
    };
    if (watches) commands::watch_and_compare(request, call.store, show);
    return show(commands::compare(request, call.store));
  };
  return command;
}

}  // namespace vkr::options
