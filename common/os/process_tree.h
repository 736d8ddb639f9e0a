// An application together with the processes that it has started, such as those of a wrapper
// script. They stay in the terminal's process group, so they are signalled one by one.
#pragma once

#include <map>

#include "common/os/process.h"

namespace vkr::os {

// How long a process may take to clean up after it was asked to end.
constexpr double kTimeToExitS = 3;

// A process stays a member after its parent has ended.
class ProcessTree {
 public:
  void add(ProcessId root);

  // These also reach the processes that the members have started by now. They return false
  // if no member is running.
  bool send(int signal);
  bool terminate();
  bool kill();

  // Returns false if a member is still running after the timeout.
  bool wait_for(double timeout_s) const;

 private:
  std::vector<ProcessId> running_members() const;

  // The time at which each member started. It tells a member from a later process with its id.
  std::map<ProcessId, uint64_t> start_times_;
};

}  // namespace vkr::os
