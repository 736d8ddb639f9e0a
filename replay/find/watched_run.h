// Runs the application once, and gives what the layer hands over to the examiners meanwhile.
#pragma once

#include "replay/application/run_application.h"
#include "replay/find/examiner.h"
#include "replay/find/footprints.h"

namespace vkr {

struct WatchedRun {
  process::ApplicationResult ran;
  bool is_cut_short = false;  // An examiner was done, so the others have not seen the whole run.
  bool has_device_stopped = false;
};

// `folder` must be empty. The captures that the examiners hold stay in it.
WatchedRun run_watched(process::ApplicationRun run, const Watch& watch, const Selector& selector,
                       const Path& folder, Footprints& footprints,
                       const std::vector<Examiner*>& examiners);

}  // namespace vkr
