// `vkreplay find`: names the dispatch of a run that goes wrong, and leaves its capture.
#pragma once

#include "replay/application/run_application.h"
#include "replay/find/fault_search.h"

namespace vkr::commands {

struct FindRequest : FaultSearchOptions {
  Path output;
  std::vector<std::string> application;
  process::Lifetime lifetime;
  bool quiet_stdout = false;
};

FindResult find(const FindRequest& request);

}  // namespace vkr::commands
