#include "replay/commands/profile.h"

#include "replay/front/options/shared.h"
#include "replay/report/profile_text.h"

namespace vkr::options {

Command profile_command() {
  Command command({Job::kFaster, 3}, "profile", "Rank an application's dispatches by GPU time",
                  "vkreplay profile -- llama-bench -m model.gguf -p 0");
  auto& request = command.make<commands::ProfileRequest>();
  auto& csv = command.make<Path>();
  auto& max_rows = command.make<size_t>() = 20;
  command.application_help = kApplicationHelp;
  command.output_file("-o,--output", "Write the whole profile to this file, as JSON",
                      request.output, ProfileResult::kFormat);
  command.output_file("--csv", "Write the rows to this file, as CSV", csv, "name,label,shader");
  command.output_file("--trace", "Write a timeline for Perfetto to this file", request.trace,
                      "traceEvents");
  command.path(ValueKind::kOutputPath, "--dump-shaders", "DIR",
               "Write each compute shader to this folder, as <hash>.spv", request.shaders);
  add_light_option(command, request.light);
  command.flag("--coarse",
               "Measure only the total GPU time, which then includes almost no timestamps",
               request.coarse);
  command
      .option(ValueKind::kText, "--split", "WHAT",
              "Split a shape's row by push (constants), sizes (of bindings), or push,sizes",
              [&](Value text) {
                for (const std::string& what : split(text, ", ")) {
                  if (what != "push" && what != "sizes")
                    throw Error::bad_input("\"{}\" is neither push nor sizes", what);
                  (what == "push" ? request.split.push : request.split.sizes) = true;
                }
              })
      .repeatable();
  command.integer("--count", "Print so many rows (default 20); files get all", max_rows, 1)
      .terminal_only();
  command
      .path(ValueKind::kInputPath, "--log", "FILE",
            "Run nothing, and read what the layer wrote to VKREPLAY_PROFILE", request.log)
      .terminal_only();
  add_duration_option(command, request.lifetime);
  add_driver_option(command, request.driver);
  add_window_options(command, request.window);
  add_selector_options(command, request.selector);
  command.common = {"--output", "--trace",    "--light", "--split",
                    "--count",  "--duration", "--skip",  "--name"};
  command.tools = {{.name = "profile",
                    .description =
                        "Runs a Vulkan application and ranks its compute dispatches by "
                        "GPU time. A row's shader, groups and occurrence select it for `capture`.",
                    .is_listed = true,
                    .required = {"application"}}};
  command.execute = [&](Invocation& call) {
    request.application = call.application;
    request.quiet_stdout = call.json;
    if (!csv.empty()) make_folders(absolute_path(csv).parent_path());
    const ProfileResult result = commands::profile(request);
    if (!csv.empty()) replace_file(csv, bytes_of(report::profile_csv(result)));
    return call.print(
        result, [&](const ProfileResult& shown) { return report::profile_text(shown, max_rows); });
  };
  return command;
}

}  // namespace vkr::options
