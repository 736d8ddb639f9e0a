#include "replay/mcp/job.h"

#include "common/base/error.h"
#include "replay/commands/result.h"
#include "replay/mcp/results.h"

namespace vkr::mcp {
namespace {

constexpr size_t kKeptBytes = 2000;

File open_new_file(const Path& path) {
  write_file(path, {});
  return File::open(path);
}

void keep_end(std::string& text) {
  if (text.size() > kKeptBytes) text.erase(0, text.size() - kKeptBytes);
}

}  // namespace

Job::Job(const Tool& tool, Json arguments, const Workspace& workspace)
    : tool_(tool),
      arguments_(std::move(arguments)),
      errors_(open_new_file(scratch_.path() / "errors")) {
  os::Command command = command_line(tool, arguments_, workspace);
  command.own_group = true;
  if (tool.name == std::string_view("isa"))
    command.arguments.push_back("--isa=" + (scratch_.path() / "isa").string());
  // Files, since a pipe would stay open in whatever an application leaves running.
  child_.emplace(command, os::Redirection{.stdout_file = scratch_.path() / "out",
                                          .stderr_file = scratch_.path() / "errors"});
}

std::vector<std::string> Job::news() {
  constexpr std::string_view kOurs = "vkreplay: ";
  std::vector<std::string> lines;
  for (std::string fresh; !(fresh = errors_.read_some()).empty();) {
    keep_end(last_said_.append(fresh));
    const size_t end = unfinished_line_.append(fresh).rfind('\n') + 1;
    for (const std::string& line : split(unfinished_line_.substr(0, end), "\n"))
      if (line.starts_with(kOurs)) lines.push_back(line.substr(kOurs.size(), kKeptBytes));
    keep_end(unfinished_line_.erase(0, end));
  }
  return lines;
}

void Job::cancel() {
  if (!cancelled() && !ended()) child_->terminate_group();
  if (!cancelled()) patience_.emplace(5);
}

bool Job::ended() { return child_->wait_for(0) || (patience_ && patience_->passed()); }

Json Job::result() {
  const os::Exit exit = child_->wait();
  news();
  const std::string out = read_file(scratch_.path() / "out");
  if (exit.signal != 0 || out.empty())
    throw Error::could_not("vkreplay {}: {}", exit.describe(), last_said_);
  Json json = parse_json(out, "the command's result");
  json["exit_status"] = exit.code;
  if (json.contains("error") && arguments_.contains("application"))
    json["last_output"] = last_said_;
  if (tool_.name == std::string_view("branches")) return hottest_first(json);
  // Where there is no ISA, the statistics say why.
  if (!fs::exists(scratch_.path() / "isa")) return json;
  Json page = page_of(read_file(scratch_.path() / "isa"), arguments_.value("page", uint64_t{1}));
  page["exit_status"] = exit.code;
  for (const Json& target : json.value("targets", Json::array()))
    if (target["baseline"].contains("error"))
      add_notes(page, {target["baseline"]["error"]["message"].get<std::string>()});
  return page;
}

}  // namespace vkr::mcp
