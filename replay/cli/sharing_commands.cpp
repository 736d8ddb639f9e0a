// The commands that bring results to other people and programs.
#include "replay/cli/options.h"
#include "replay/commands/gather.h"
#include "replay/mcp/server.h"
#include "replay/report/report.h"

namespace vkr::cli {

Command report_command() {
  const auto request = std::make_shared<GatherRequest>();
  const auto output = std::make_shared<Path>("report.html");
  Command command{"report",
                  "Write one HTML file of captures, profiles and --json results, from any machines",
                  "vkreplay report profile.json top --target gfx1151\n  vkreplay report "
                  "results/*.json -o ci.html"};
  Option& paths =
      command.option("PATH", "", "Captures, sets, profiles, and files of --json results",
                     [request](Value text) { request->paths.push_back(path_value(text)); });
  paths.required = paths.repeats = true;
  command.option("-o,--output", "FILE", "The file (default: report.html)",
                 [output](Value text) { *output = path_value(text); });
  command.flag("--no-replay", "Show only what captures have stored; needs no device",
               request->replays, false);
  command
      .option("--target", "GPU",
              "Add RADV's statistics for this chip, to which alone --driver then applies; may be "
              "repeated",
              [request](Value text) { request->targets.push_back(text); })
      .repeats = true;
  add_replay_options(command, request->replay);
  command.execute = [request, output](const Invocation&) {
    output_value(output->string(), "<!doctype html");
    Json gathered = gather(*request).json;
    name_packs(gathered);
    const std::string html = report::html_report(gathered);
    make_folders(absolute_path(*output).parent_path());
    replace_file(*output, bytes_of(html));
    return Result{
        {{"output", output->string()}, {"size_bytes", html.size()}, {"notes", gathered["notes"]}}};
  };
  command.text = report::report_text;
  return command;
}

Command mcp_command() {
  const auto workspace = std::make_shared<Path>(".");
  Command command{"mcp",
                  "Serve the tuning loop to a coding agent, by the Model Context Protocol on stdio",
                  "vkreplay mcp --workspace captures"};
  command.option("--workspace", "DIR",
                 "The one folder that it writes and deletes in (default: this one)",
                 [workspace](Value text) { *workspace = path_value(text); });
  command.execute = [workspace](const Invocation&) {
    mcp::serve(*workspace);
    return Result();
  };
  return command;
}

}  // namespace vkr::cli
