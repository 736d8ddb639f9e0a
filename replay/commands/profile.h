// `vkreplay profile`: ranks an application's dispatches by GPU time.
#pragma once

#include "common/format/selector.h"
#include "replay/application/run_application.h"
#include "replay/model/profile.h"
#include "replay/timing/ranking.h"

namespace vkr::commands {

struct ProfileRequest {
  std::vector<std::string> application;
  process::Lifetime lifetime;
  Path log;  // In place of an application: a log that the layer has written by itself.
  bool light = false;
  bool coarse = false;
  measure::Window window;
  measure::Split split;
  Selector selector;
  Path output;
  Path trace;
  Path shaders;  // A folder for the SPIR-V of each compute shader.
  std::string driver;
  bool quiet_stdout = false;
};

// The result is also what is written to `output`.
ProfileResult profile(const ProfileRequest& request);

}  // namespace vkr::commands
