// Runs an application under the layer so that it writes captures, and adds to each capture how the
// application ran its dispatch.
#pragma once

#include "replay/application/profiled_run.h"
#include "replay/worker/options.h"

namespace vkr {

struct CapturingRun;

struct CaptureRunOptions {
  std::vector<std::string> application;
  Selector selector;
  uint64_t occurrence = 0;
  bool each = false;        // Make a set with one capture for each shape.
  size_t top = 0;           // If not 0: make a set of so many of the costliest shapes.
  std::vector<Pick> picks;  // If there are any: make a set of these dispatches.
  measure::Window window;
  bool profiles = true;
  bool stop = false;  // End the application once the captures are complete.
  bool quiet_stdout = false;
  std::string driver;
  Path replacements;                   // The folder for VKREPLAY_REPLACE, or empty.
  os::RepeatedStdin* input = nullptr;  // For a caller that runs the application further times.
  Path unattended_log;                 // As in process::ApplicationRun.
  process::Lifetime lifetime;

  uint32_t count = 1;      // Make a sequence of so many dispatches, from the selected one on.
  bool neighbors = false;  // Make a sequence of the selected dispatch and those that it overlaps.
  // For `top`: a dispatch that overlaps others gets them as its context.
  bool adds_context = false;
  // These say how the steps of a sequence are replayed, to find the memory that they need.
  ReplayOptions replay;
  bool replays_steps = true;
  bool trims_steps = true;

  bool makes_set() const { return each || top > 0 || !picks.empty(); }
};

struct CapturingRun {
  process::ApplicationResult ran;
  log::Log log;  // Empty if the application was not profiled.
  std::vector<measure::Row> rows;
  bool logged_to_end = false;
  std::optional<double> overlap_ratio;  // As in InApplication.
  size_t expected_captures = 0;         // Known only with `top`.
  Path replacements;                    // As in the options.
  // How a run of the application ended early, such as "was killed by SIGSEGV". Empty if none did.
  std::string early_end;
  std::vector<std::string> notes;
};

// The layer writes the capture or the set to `output`. With `top` the application runs twice:
// first to be timed, and then to be captured. If those dispatches overlap others, a run between the
// two times the overlap.
CapturingRun run_capturing(const CaptureRunOptions& options, const Path& output);

struct PickedCaptures {
  process::ApplicationResult ran;
  std::set<Path> paths;
};
// Captures `options.picks` into an empty folder. Throws if the application fails.
PickedCaptures capture_picks(CaptureRunOptions options, const Path& folder);
std::string did_not_come_again(uint64_t occurrence);
std::string why_not_captured(const process::ApplicationResult& ran, const ShapeKey& shape,
                             uint64_t occurrence);

// Stores in the capture the application's times for dispatches like it, and what they find in the
// caches. Returns those times, if the profile has any such dispatch.
std::optional<InApplication> store_application_times(const Path& capture, const CapturingRun& run);

// The `vkreplay capture` command for one dispatch. `driver` and `application` may be empty.
std::string capture_command_line(const ShapeKey& shape, uint64_t occurrence,
                                 const std::string& driver,
                                 const std::vector<std::string>& application, size_t count = 1);

}  // namespace vkr
