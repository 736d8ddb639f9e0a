// One call of a tool that runs a command.
#pragma once

#include "common/json/json.h"
#include "common/os/deadline.h"
#include "replay/front/mcp/arguments.h"

namespace vkr::mcp {

// The command runs as a process of its own, so that it can be cancelled.
class Job {
 public:
  Job(const ServedTool& tool, Json arguments, const Workspace& workspace);

  // The lines of progress that the command has printed since the last call.
  std::vector<std::string> progress_lines();
  // Interrupts the command as Ctrl-C would, so that it leaves no incomplete files.
  void cancel();
  bool cancelled() const { return time_to_exit_.has_value(); }
  // Also true for a cancelled command that has not ended in time. The destructor kills that one.
  bool ended();
  Json result();

 private:
  const ServedTool& tool_;
  Json arguments_;
  ScratchFolder scratch_;
  File errors_;
  std::string unfinished_line_;
  std::string application_output_;  // Its last lines, without ours.
  std::string last_output_;
  std::optional<os::Child> child_;
  std::optional<Deadline> time_to_exit_;
};

}  // namespace vkr::mcp
