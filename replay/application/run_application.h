// Runs an application with the layer loaded. The layer does not have to be installed.
#pragma once

#include <functional>

#include "common/format/selector.h"
#include "common/os/process.h"
#include "common/os/repeated_stdin.h"

namespace vkr::process {

constexpr const char* kLayerName = "VK_LAYER_VKREPLAY_capture";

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

struct ApplicationRun {
  std::vector<std::string> arguments;
  os::Environment request;    // The layer's settings, as VKREPLAY_* variables.
  std::string driver;         // The ICD manifest of the only driver to use, or empty.
  bool quiet_stdout = false;  // Sends the application's stdout to our stderr.
  // Polled while the application runs. If it returns true, the application is terminated.
  std::function<bool(const LayerStatus&)> should_stop;
  // Set by a command that runs the application more than once, so that each run gets the same
  // stdin.
  os::RepeatedStdin* input = nullptr;
  // The folder in which the layer's temporary files are kept. If empty, it is the system's.
  Path scratch_parent;
  // For one of many runs that the user does not watch. The application's output goes to this file,
  // and Ctrl-C interrupts this process too.
  Path unattended_log;
  // The application runs as in daily use. It is not asked to name its pipelines, the layer prints
  // its messages itself, and without a request the layer is not loaded.
  bool is_plain = false;

  ScratchFolder make_scratch() const {
    return scratch_parent.empty() ? ScratchFolder() : ScratchFolder(scratch_parent);
  }
};

struct ApplicationResult {
  os::Exit exit;
  bool stopped = false;  // The application was terminated because of `should_stop`.
  double wall_s = 0;
  LayerStatus layer;
  bool interrupted = false;  // A signal to this process, such as Ctrl-C, asked it to end.
};

ApplicationResult run_application(const ApplicationRun& run);
// Throws if the application failed. `with_what` continues the message, as in "its own shaders".
void expect_success(const ApplicationRun& run, const ApplicationResult& ran,
                    const std::string& with_what);

// The message for an application that ran without ever loading the layer.
std::string explain_not_loaded(const std::string& program);

}  // namespace vkr::process
