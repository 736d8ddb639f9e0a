// Runs an application under the layer, with nothing installed.
#pragma once

#include <functional>

#include "common/format/selector.h"
#include "common/os/process.h"

namespace vkr::process {

constexpr const char* kLayerName = "VK_LAYER_VKREPLAY_capture";

// The layer's library that belongs to this program. Throws if it is not there.
Path layer_library();
// Makes any loader load that layer, and clears the layer's variables.
os::Environment layer_environment();

// What the layer said, from all of the application's processes.
struct LayerStatus {
  bool loaded = false;
  std::vector<os::ProcessId> capturers;  // A process for each capture.
  std::vector<std::string> failures;
  std::vector<SeenDispatch> seen;
  uint64_t matches = 0;
};

struct ApplicationRun {
  std::vector<std::string> arguments;
  os::Environment request;  // The layer's variables.
  std::string driver;
  bool quiet_stdout = false;  // Its stdout goes to our stderr.
  // Asked now and then. If it says yes, the application is ended.
  std::function<bool(const LayerStatus&)> should_stop;
};

struct ApplicationResult {
  os::Exit exit;
  bool stopped = false;
  double wall_s = 0;
  LayerStatus layer;
};

ApplicationResult run_application(const ApplicationRun& run);

// Why the layer saw nothing, if it was never loaded.
std::string explain_not_loaded(const std::string& program);

}  // namespace vkr::process
