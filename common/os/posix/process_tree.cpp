#include "common/os/process_tree.h"

#include <csignal>
#include <fstream>

#include "common/base/text.h"

namespace vkr::os {
namespace {

struct RunningProcess {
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
  return RunningProcess{static_cast<ProcessId>(parse_unsigned(fields[1]).value_or(0)),
                        parse_unsigned(fields[19]).value_or(0)};
}

void send_signal(ProcessId id, int signal) {
  // To kill(2), zero and negative ids mean whole groups of processes.
  if (const auto pid = static_cast<pid_t>(id); pid > 0) kill(pid, signal);
}

}  // namespace

std::optional<uint64_t> start_time_if_running(ProcessId id) {
  const std::optional<RunningProcess> process = find_running(id);
  return process ? std::optional(process->start_time) : std::nullopt;
}

std::multimap<ProcessId, ProcessId> processes_by_parent() {
  std::multimap<ProcessId, ProcessId> all;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error); entry != fs::end(entry);
       entry.increment(error))
    if (const auto id = parse_unsigned(entry->path().filename().string()))
      if (const auto process = find_running(*id)) all.emplace(process->parent, *id);
  return all;
}

void terminate_process(ProcessId id) { send_signal(id, SIGTERM); }

void kill_process(ProcessId id) { send_signal(id, SIGKILL); }

}  // namespace vkr::os
