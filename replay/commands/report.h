// `vkreplay report`: gathers captures, profiles and saved results for one HTML page.
#pragma once

#include "replay/model/report.h"
#include "replay/store/capture_store.h"
#include "replay/worker/options.h"

namespace vkr::commands {

struct ReportRequest {
  std::vector<Path> paths;
  bool replays = true;  // If false, only what captures have stored is shown.
  std::vector<std::string> targets;
  ReplayOptions replay;
  // Reads the tolerance that a tuned folder has stored as command-line options.
  std::function<CheckOptions(const std::string&)> parse_tolerance;
};

ReportContent gather_report(const ReportRequest& request, CaptureStore& store);

}  // namespace vkr::commands
