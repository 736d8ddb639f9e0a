// Runs an application with the layer loaded. The layer does not have to be installed.
#pragma once

#include <functional>

#include "common/format/profile_log.h"
#include "common/os/process.h"
#include "common/os/repeated_stdin.h"
#include "replay/application/layer_status.h"

namespace vkr::process {

constexpr const char* kLayerName = "VK_LAYER_VKREPLAY_capture";

// What ends a run of an application that does not end by itself. At most one member is set.
struct Lifetime {
  // A line for the shell. The application is a server, and this gives it the work that is timed.
  std::string load;
  std::optional<double> duration_s;  // From the first dispatch.

  bool has_load() const { return !load.empty(); }
  // Two such runs need not have the same dispatches.
  bool is_ended_by_us() const { return has_load() || duration_s; }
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
  Lifetime lifetime;
  // With a load: how often it runs after its first success, which only warms the server up.
  uint32_t loads = 1;
  // If the run lasts long and has no `lifetime`, this is printed once.
  std::string hint_if_long;

  ScratchFolder make_scratch() const {
    return scratch_parent.empty() ? ScratchFolder() : ScratchFolder(scratch_parent);
  }
};

struct ApplicationResult {
  os::Exit exit;
  bool stopped = false;  // The application was terminated because of `should_stop` or `lifetime`.
  double wall_s = 0;
  LayerStatus layer;
  bool interrupted = false;          // A signal to this process, such as Ctrl-C, asked it to end.
  std::vector<log::HostSpan> loads;  // Those after the first.

  bool has_succeeded() const { return exit.ok() || stopped; }
};

// Throws if a load fails, or if the time of os::finish_within() runs out. The application has then
// been ended.
ApplicationResult run_application(const ApplicationRun& run);
// Throws if the application failed. `with_what` continues the message, as in "its own shaders".
void expect_success(const ApplicationRun& run, const ApplicationResult& ran,
                    const std::string& with_what);

// The message for an application that ran without ever loading the layer.
std::string explain_not_loaded(const std::string& program);

}  // namespace vkr::process
