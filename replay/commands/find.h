// `vkreplay find`: names the first dispatch of a run that goes wrong, and leaves its capture.
#pragma once

#include "replay/find/examiner.h"
#include "replay/application/run_application.h"

namespace vkr::commands {

struct FindRequest : FindOptions {
  Path output;
  std::vector<std::string> application;
  process::Lifetime lifetime;
  double skip_s = 0;
  uint64_t skip_first = 0;
  double time_limit_s = 180;
  bool quiet_stdout = false;
};

FindResult find(const FindRequest& request);

}  // namespace vkr::commands
