#include "replay/front/mcp/job.h"

#include "common/base/error.h"
#include "replay/front/mcp/results.h"
#include "replay/model/stats.h"

namespace vkr::mcp {
namespace {

constexpr size_t kKeptBytes = 2000;
constexpr size_t kKeptOutputBytes = 8000;

File open_new_file(const Path& path) {
  write_file(path, {});
  return File::open(path);
}

void keep_end(std::string& text, size_t size_bytes = kKeptBytes) {
  if (text.size() > size_bytes) text.erase(0, text.size() - size_bytes);
}

}  // namespace

Job::Job(const ServedTool& tool, Json arguments, const Workspace& workspace)
    : tool_(tool),
      arguments_(std::move(arguments)),
      errors_(open_new_file(scratch_.path() / "errors")) {
  os::Command command = command_line(tool, arguments_, workspace);
  command.own_group = true;
  if (tool.about.answer == options::Tool::Answer::kIsaPages)
    command.arguments.push_back("--isa=" + (scratch_.path() / "isa").string());
  // The output goes to files. A pipe would stay open in any process that an application leaves.
  child_.emplace(command, os::Redirection{.stdout_file = scratch_.path() / "out",
                                          .stderr_file = scratch_.path() / "errors"});
}

std::vector<std::string> Job::progress_lines() {
  constexpr std::string_view kOurs = "vkreplay: ";
  std::vector<std::string> lines;
  for (std::string fresh; !(fresh = errors_.read_some()).empty();) {
    keep_end(last_output_.append(fresh));
    const size_t end = unfinished_line_.append(fresh).rfind('\n') + 1;
    for (const std::string& line : split(unfinished_line_.substr(0, end), "\n"))
      if (line.starts_with(kOurs))
        lines.push_back(line.substr(kOurs.size(), kKeptBytes));
      else
        keep_end(application_output_.append(line + "\n"), kKeptOutputBytes);
    keep_end(unfinished_line_.erase(0, end));
  }
  return lines;
}

void Job::cancel() {
  if (!cancelled() && !ended()) child_->terminate_group();
  if (!cancelled()) time_to_exit_.emplace(5);
}

bool Job::ended() { return child_->wait_for(0) || (time_to_exit_ && time_to_exit_->passed()); }

Json Job::result() {
  const os::Exit exit = child_->wait();
  progress_lines();
  const std::string out = read_file(scratch_.path() / "out");
  if (exit.signal != 0 || out.empty())
    throw Error::could_not("vkreplay {}: {}", exit.describe(), last_output_);
  Json json = parse_json(out, "the command's result");
  json["exit_status"] = exit.code;
  if (json.contains("error") && arguments_.contains("application"))
    json["last_output"] = last_output_;
  else if (tool_.about.name == "apply")
    json["last_output"] = application_output_ + unfinished_line_;
  if (tool_.about.answer == options::Tool::Answer::kHottestFirst) return hottest_first(json);
  const uint64_t wanted_page = arguments_.value("page", uint64_t{1});
  if (tool_.about.answer == options::Tool::Answer::kPatchPages)
    return page_of_patch(json, wanted_page);
  // Where there is no ISA, the statistics say why.
  if (json.contains("error") || !fs::exists(scratch_.path() / "isa")) return json;
  Json page = page_of(read_file(scratch_.path() / "isa"), wanted_page);
  page["exit_status"] = exit.code;
  for (const ShaderStats& shader :
       JsonDocument(out, "the result of stats").as<StatsResult>().shaders)
    for (const TargetStats& target : shader.targets)
      if (target.baseline.error) page["notes"].push_back(target.baseline.error->message);
  return page;
}

}  // namespace vkr::mcp
