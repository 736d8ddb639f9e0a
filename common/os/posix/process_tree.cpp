#include "common/os/process_tree.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "common/base/text.h"
#include "common/os/deadline.h"

namespace vkr::os {
namespace {

struct RunningProcess {
  ProcessId id = 0;
  ProcessId parent = 0;
  uint64_t start_time = 0;
};

// Returns nullopt if the process has ended. proc(5) describes the file.
std::optional<RunningProcess> find_running(ProcessId id) {
  std::string text;
  std::getline(std::ifstream(strf("/proc/{}/stat", id)), text, '\0');
  // The fields follow the program's name, which is in parentheses and may hold any character.
  const std::vector<std::string> fields = split(text.substr(text.rfind(')') + 1), " ");
  if (fields.size() < 20 || fields[0] == "Z") return std::nullopt;
  return RunningProcess{id, static_cast<ProcessId>(parse_unsigned(fields[1]).value_or(0)),
                        parse_unsigned(fields[19]).value_or(0)};
}

std::multimap<ProcessId, RunningProcess> processes_by_parent() {
  std::multimap<ProcessId, RunningProcess> all;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error); entry != fs::end(entry);
       entry.increment(error))
    if (const auto id = parse_unsigned(entry->path().filename().string()))
      if (const auto process = find_running(*id)) all.emplace(process->parent, *process);
  return all;
}

}  // namespace

void ProcessTree::add(ProcessId root) {
  if (const auto process = find_running(root)) start_times_[root] = process->start_time;
}

std::vector<ProcessId> ProcessTree::running_members() const {
  std::vector<ProcessId> members;
  for (const auto& [id, start_time] : start_times_)
    if (const auto process = find_running(id); process && process->start_time == start_time)
      members.push_back(id);
  return members;
}

bool ProcessTree::send(int signal) {
  const auto all = processes_by_parent();
  std::vector<ProcessId> members = running_members();
  for (size_t i = 0; i < members.size(); ++i)
    for (auto [child, end] = all.equal_range(members[i]); child != end; ++child) {
      start_times_[child->second.id] = child->second.start_time;
      if (std::ranges::count(members, child->second.id) == 0) members.push_back(child->second.id);
    }
  // Parents come first, so that a script does not go on to its next command.
  for (const ProcessId id : members) ::kill(static_cast<pid_t>(id), signal);
  return !members.empty();
}

bool ProcessTree::terminate() { return send(SIGTERM); }

bool ProcessTree::kill() { return send(SIGKILL); }

bool ProcessTree::wait_for(double timeout_s) const {
  for (const Deadline deadline(timeout_s); !running_members().empty(); usleep(2000))
    if (deadline.passed()) return false;
  return true;
}

}  // namespace vkr::os
