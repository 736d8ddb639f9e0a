#include "replay/mcp/job.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "common/base/error.h"
#include "replay/commands/result.h"
#include "replay/mcp/results.h"

namespace vkr::mcp {
namespace {

constexpr size_t kKeptBytes = 2000;

FileDescriptor open_file(const Path& path, int flags) {
  FileDescriptor file(open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0) throw Error::could_not("cannot open {}: {}", path.string(), errno_text());
  return file;
}

void keep_end(std::string& text) {
  if (text.size() > kKeptBytes) text.erase(0, text.size() - kKeptBytes);
}

}  // namespace

Job::Job(const Tool& tool, Json arguments, const Workspace& workspace)
    : tool_(tool),
      arguments_(std::move(arguments)),
      errors_(open_file(scratch_.path() / "errors", O_RDONLY)) {
  os::Command command = command_line(tool, arguments_, workspace);
  command.own_group = true;
  if (tool.name == std::string_view("isa"))
    command.arguments.push_back("--isa=" + (scratch_.path() / "isa").string());
  // Files, since a pipe would stay open in whatever an application leaves running.
  child_.emplace(command, open_file(scratch_.path() / "out", O_WRONLY).get(),
                 open_file(scratch_.path() / "errors", O_WRONLY | O_APPEND).get());
}

std::vector<std::string> Job::news() {
  constexpr std::string_view kOurs = "vkreplay: ";
  std::vector<std::string> lines;
  char chunk[1 << 16];
  for (ssize_t count = sizeof chunk; count == sizeof chunk;) {
    count = read(errors_.get(), chunk, sizeof chunk);
    const std::string_view fresh(chunk, std::max<ssize_t>(count, 0));
    keep_end(last_said_.append(fresh));
    const size_t end = unfinished_line_.append(fresh).rfind('\n') + 1;
    for (const std::string& line : split(unfinished_line_.substr(0, end), "\n"))
      if (line.starts_with(kOurs)) lines.push_back(line.substr(kOurs.size(), kKeptBytes));
    keep_end(unfinished_line_.erase(0, end));
  }
  return lines;
}

void Job::cancel() {
  if (!cancelled() && !ended()) kill(-child_->pid(), SIGTERM);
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
