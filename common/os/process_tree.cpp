#include "common/os/process_tree.h"

#include <algorithm>
#include <thread>

#include "common/os/deadline.h"

namespace vkr::os {

void ProcessTree::add(ProcessId root) {
  if (const auto start_time = start_time_if_running(root)) start_times_[root] = *start_time;
}

std::vector<ProcessId> ProcessTree::running_members() const {
  std::vector<ProcessId> members;
  for (const auto& [id, start_time] : start_times_)
    if (start_time_if_running(id) == start_time) members.push_back(id);
  return members;
}

bool ProcessTree::for_each_member(const std::function<void(ProcessId)>& action) {
  const auto all = processes_by_parent();
  std::vector<ProcessId> members = running_members();
  for (size_t i = 0; i < members.size(); ++i)
    for (auto [pair, end] = all.equal_range(members[i]); pair != end; ++pair) {
      const ProcessId child = pair->second;
      // On Windows, an older process may name a parent that has ended, and whose id is in new use.
      const std::optional<uint64_t> start_time = start_time_if_running(child);
      if (!start_time || *start_time < start_times_[members[i]]) continue;
      start_times_[child] = *start_time;
      if (std::ranges::count(members, child) == 0) members.push_back(child);
    }
  // Parents come first, so that a script does not go on to its next command.
  for (const ProcessId id : members) action(id);
  return !members.empty();
}

bool ProcessTree::wait_for(double timeout_s) const {
  for (const Deadline deadline(timeout_s); !running_members().empty();
       std::this_thread::sleep_for(std::chrono::milliseconds(2)))
    if (deadline.passed()) return false;
  return true;
}

}  // namespace vkr::os
