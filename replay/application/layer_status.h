// What the layer reports to the vkreplay that has started its application.
#pragma once

#include <map>

#include "common/format/selector.h"
#include "common/os/process.h"

namespace vkr::process {

// Dispatches of one shape that `vkreplay find` could not examine.
struct Unexamined {
  SeenDispatch shape;
  std::string reason;
};

// What the layer reported, over all of the application's processes.
struct LayerStatus {
  bool loaded = false;
  std::vector<os::ProcessId> capturers;  // For each capture, the process that made it.
  std::vector<std::string> failures;
  std::vector<SeenDispatch> seen;
  uint64_t matches = 0;
  // Each shape that matched the selector in a process, with the number of its matches as `count`.
  std::vector<SeenDispatch> matched;
  // For `vkreplay find`: the dispatches that the layer found clean by itself, and those that it
  // could not copy.
  uint64_t examined = 0;
  std::map<std::tuple<std::string, std::string, Groups, std::string>, Unexamined> unexamined;
};

// Reads the events that the layer appends to the status file, while the file grows.
class StatusReader {
 public:
  explicit StatusReader(const Path& path) : file_(File::open(path)) {}

  // Its `seen`, `matches` and `matched` are set only by finish().
  const LayerStatus& read();
  LayerStatus finish();
  bool has_seen_dispatch() const { return !seen_.empty(); }

 private:
  void take_event(const std::string& line);

  File file_;
  std::string line_;
  LayerStatus status_;
  // The latest report of each dispatch and its number of matches, by process and the layer's id.
  std::map<std::pair<os::ProcessId, uint32_t>, std::pair<SeenDispatch, uint64_t>> seen_;
};

}  // namespace vkr::process
