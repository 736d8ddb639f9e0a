#include "replay/commands/compare.h"

#include "replay/options/shared.h"
#include "replay/options/variants.h"
#include "replay/report/compare_text.h"

namespace vkr::options {

Command compare_command() {
  Command command(Topic::kEditing, "compare",
                  "Check variants, and time them against the captured shader",
                  "vkreplay compare matvec --edited --nmse 1e-7\n  vkreplay compare matvec a.spv "
                  "b.comp --vs --spec 0=64");
  auto& request = command.make<CompareRequest>();
  auto& watches = command.make<bool>();
  auto& markdown = command.make<bool>();
  add_capture_argument(command, request.path);
  command.flag("--watch", "Compare again whenever a source file is saved", watches).terminal_only();
  command.flag("--markdown", "Print a table for a pull request", markdown).terminal_only();
  command.number("--max-slowdown", "PERCENT",
                 "Exit with 1 if a variant is slower by more than this percentage",
                 request.max_slowdown, percentage);
  add_no_history_option(command, request.keep_history);
  add_no_validate_option(command, request.comparison.check);
  add_input_option(command, request.comparison.replay);
  add_isa_options(command, request.comparison.isa, true);
  const VariantOptions& variants = add_variant_options(command, true);
  add_set_options(command, request.selector);
  add_comparison_options(command, request.comparison);
  command.tools = {{.name = "compare",
                    .description =
                        "Checks variants (by default the edited source) against the application's "
                        "output and on other inputs, and times the right ones against the captured "
                        "shader. Each gets a `status` (ok, suspect, wrong, failed or not-checked), "
                        "time_ratio (below 1 is faster) and a verdict (faster, slower, same or "
                        "unsure). `findings` say why one is suspect. Confirm a win with `try`.",
                    .several_variants = true}};
  command.execute = [&](Invocation& call) {
    if (call.json && (watches || markdown))
      throw Error::bad_input("--json goes with neither --watch nor --markdown");
    // The history holds times and verdicts on the captured input.
    if (!request.comparison.replay.input.empty()) request.keep_history = false;
    request.variants = variants.all();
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
