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
};

ReportContent gather_report(const ReportRequest& request, CaptureStore& store);

}  // namespace vkr::commands
