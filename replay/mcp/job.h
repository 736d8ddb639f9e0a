#pragma once

#include "common/os/deadline.h"
#include "replay/mcp/tools.h"

namespace vkr::mcp {

// A tool's command, running as a process of its own so that it can be cancelled.
class Job {
 public:
  Job(const Tool& tool, Json arguments, const Workspace& workspace);

  // What the command has said of its progress since the last call.
  std::vector<std::string> news();
  // As Ctrl-C would, which leaves nothing half made.
  void cancel();
  bool cancelled() const { return patience_.has_value(); }
  // Also for one that was cancelled and did not end, which the destructor kills.
  bool ended();
  Json result();

 private:
  const Tool& tool_;
  Json arguments_;
  ScratchFolder scratch_;
  File errors_;
  std::string unfinished_line_;
  std::string last_said_;
  std::optional<os::Child> child_;
  std::optional<Deadline> patience_;
};

}  // namespace vkr::mcp
