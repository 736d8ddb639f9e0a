// An application together with the processes that it has started, such as those of a wrapper
// script. They stay in the terminal's process group, so they are signalled one by one.
#pragma once

#include <map>

#include "common/os/process.h"

namespace vkr::os {

// How long a process may take to clean up after it was asked to end.
constexpr double kTimeToExitS = 3;

// These take any process, and not only a child.
void terminate_process(ProcessId id);  // Asks it to exit.
void kill_process(ProcessId id);
// In the system's own unit. Returns nullopt if the process has ended.
std::optional<uint64_t> start_time_if_running(ProcessId id);
std::multimap<ProcessId, ProcessId> processes_by_parent();

// A process stays a member after its parent has ended.
class ProcessTree {
 public:
  void add(ProcessId root);

  // These also reach the processes that the members have started by now. They return false
  // if no member is running.
  bool for_each_member(const std::function<void(ProcessId)>& action);
  bool terminate() { return for_each_member(terminate_process); }
  bool kill() { return for_each_member(kill_process); }

  // Returns false if a member is still running after the timeout.
  bool wait_for(double timeout_s) const;

 private:
  std::vector<ProcessId> running_members() const;

  // The time at which each member started. It tells a member from a later process with its id.
  std::map<ProcessId, uint64_t> start_times_;
};

}  // namespace vkr::os
