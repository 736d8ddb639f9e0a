// The commands that measure inside the application.
#include "replay/cli/options.h"
#include "replay/commands/diff.h"
#include "replay/commands/profile.h"
#include "replay/commands/try.h"
#include "replay/report/report.h"

namespace vkr::cli {
namespace {

constexpr const char* kLightHelp =
    "Add no barriers, so that dispatches overlap as they do without us";

}  // namespace

Command profile_command() {
  struct State {
    ProfileRequest request;
    Path csv;
    size_t rows = 20;
  };
  const auto state = std::make_shared<State>();
  ProfileRequest& request = state->request;
  Command command{"profile", "Rank an application's dispatches by GPU time",
                  "vkreplay profile -o tg.json --split push -- llama-bench -m model.gguf -p 0"};
  command.takes_application = true;
  command.option("-o,--output", "FILE", "Write the profile, as JSON",
                 [&](Value text) { request.output = output_value(text, "vkreplay-profile"); });
  command.option("--csv", "FILE", "Write its rows as CSV",
                 [state](Value text) { state->csv = output_value(text, "name,label,shader"); });
  command.option("--trace", "FILE", "Write a timeline, for Perfetto",
                 [&](Value text) { request.trace = output_value(text, "traceEvents"); });
  command.option("--dump-shaders", "DIR", "Write each compute shader, as <hash>.spv",
                 [&](Value text) { request.shaders = path_value(text); });
  command.flag("--light", kLightHelp, request.light);
  command
      .option("--split", "WHAT", "Tell shapes apart by push (constants), sizes, or push,sizes",
              [&](Value text) {
                for (const std::string& what : split(text, ", ")) {
                  if (what != "push" && what != "sizes")
                    throw Error::bad_input("\"{}\" is neither push nor sizes", what);
                  (what == "push" ? request.split.push : request.split.sizes) = true;
                }
              })
      .repeats = true;
  command.option("--count", "N", "Print N rows (default 20); files get all",
                 [state](Value text) { state->rows = whole_number(text, 1); });
  command.option("--log", "FILE", "Run nothing, and read what the layer wrote to VKREPLAY_PROFILE",
                 [&](Value text) { request.log = path_value(text); });
  command.option("--driver", "ICD.json", "Use only this driver",
                 [&](Value text) { request.driver = path_value(text); });
  add_window_options(command, request.window);
  add_selector_options(command, request.selector);
  command.execute = [state](const Invocation& invocation) {
    state->request.application = invocation.application;
    state->request.quiet_stdout = invocation.json;
    if (!state->csv.empty()) make_folders(absolute_path(state->csv).parent_path());
    Result result = profile(state->request);
    if (!state->csv.empty()) replace_file(state->csv, bytes_of(report::profile_csv(result.json)));
    return result;
  };
  command.text = [state](const Json& result) { return report::profile_text(result, state->rows); };
  return command;
}

Command diff_command() {
  const auto shared = std::make_shared<DiffRequest>();
  DiffRequest& request = *shared;
  Command command{"diff", "Rank what differs between two profiles",
                  "vkreplay diff old.json new.json --threshold 3"};
  command
      .option("A", "", "A file of `profile -o`", [&](Value text) { request.a = path_value(text); })
      .required = true;
  command.option("B", "", "Another", [&](Value text) { request.b = path_value(text); }).required =
      true;
  command.option("--threshold", "PERCENT", "Leave out smaller differences (default 5)",
                 [&](Value text) { request.threshold = percentage(text); });
  command.option("--count", "N", "At most N rows in each ranking (default 10)",
                 [&](Value text) { request.count = whole_number(text, 1); });
  command.execute = [shared](const Invocation&) { return diff(*shared); };
  command.text = report::diff_text;
  return command;
}

Command try_command() {
  const auto shared = std::make_shared<TryRequest>();
  const auto variants = std::make_shared<VariantOptions>();
  TryRequest& request = *shared;
  request.progress = print_progress;
  Command command{"try", "Measure a variant inside the application, with no rebuild",
                  "vkreplay try top --edited --nmse 1e-7 -- llama-bench -m model.gguf -p 0"};
  command.takes_application = true;
  add_capture_argument(command, request.compare.path);
  command.option("--rounds", "N", "Runs of each side (default 8; an interval takes 6)",
                 [&](Value text) { request.rounds = whole_number(text, 1, 10'000); });
  command.flag("--light", kLightHelp, request.light);
  command.flag("--no-wall-time", "Leave out the runs for the wall time, which are half of all",
               request.times_wall, false);
  command.option("--keep", "DIR", "Leave the folder for VKREPLAY_REPLACE there",
                 [&](Value text) { request.keep = path_value(text); });
  command.flag("--no-validate", "Skip the output check", request.compare.contest.check.enabled,
               false);
  command.flag("--no-history", "Do not keep the comparison in DIR/history/",
               request.compare.keep_history, false);
  variants->add_to(command, true);
  add_set_options(command, request.compare.selector);
  add_window_options(command, request.window);
  add_contest_options(command, request.compare.contest);
  command.execute = [shared, variants](const Invocation& invocation) {
    shared->compare.variants = variants->all();
    shared->application = invocation.application;
    return try_variant(*shared);
  };
  command.text = report::try_text;
  return command;
}

}  // namespace vkr::cli
