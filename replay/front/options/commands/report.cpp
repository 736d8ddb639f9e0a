#include "replay/commands/report.h"

#include "common/os/home.h"
#include "replay/front/options/shared.h"
#include "replay/model/private_text.h"
#include "replay/report/html_report.h"
#include "replay/report/phrases.h"

namespace vkr::options {
namespace {

struct WrittenReport : Result {
  std::string output;
  uint64_t size_bytes = 0;

  void fields(Fields& f) {
    f.key("output", output);
    f.key("size_bytes", size_bytes);
    notes.fields(f);
  }
};

std::string written_report_text(const WrittenReport& written) {
  return strf("Wrote {} ({}); any browser opens it.\n{}", written.output,
              size_text(written.size_bytes), report::note_lines(written.notes));
}

}  // namespace

Command report_command() {
  Command command({Job::kSharing, 2}, "report",
                  "Write one HTML page about tuned folders, captures, profiles and --json results",
                  "vkreplay report tuned\n  vkreplay report profile.json top --target gfx1151\n  "
                  "vkreplay report "
                  "results/*.json -o ci.html");
  auto& request = command.make<commands::ReportRequest>();
  request.parse_tolerance = parse_tolerance;
  Path& output = command.make<Path>() = "report.html";
  command
      .option(ValueKind::kInputPath, "PATH", "",
              "Tuned folders, captures, sets, profiles, and files of --json results",
              [&](Value text) { request.paths.push_back(path_value(text)); })
      .mandatory()
      .as_list_parameter("paths");
  command.path(ValueKind::kOutputPath, "-o,--output", "FILE",
               "The file to write (default: report.html)", output);
  command.flag("--no-replay", "Show only what the captures have stored; needs no device",
               request.replays, false);
  add_target_option(command,
                    "Add RADV's statistics for this AMD GPU; --driver then applies only to these",
                    request.targets);
  add_replay_options(command, request.replay);
  command.common = {"--output", "--no-replay", "--target"};
  command.tools = {{.name = "report",
                    .description = "Writes one HTML page about tuned folders, captures, their "
                                   "histories, and saved profiles."}};
  command.execute = [&](Invocation& call) {
    output_value(output.string(), "<!doctype html");
    ReportContent content = call.with_pack_names(commands::gather_report(request, call.store));
    rewrite_text(field_list(content), shareable_text);
    const std::string html = os::without_home(report::html_report(content));
    make_folders(absolute_path(output).parent_path());
    replace_file(output, bytes_of(html));
    return call.print(WrittenReport{{kFine, content.notes}, output.string(), html.size()},
                      written_report_text);
  };
  return command;
}

}  // namespace vkr::options
