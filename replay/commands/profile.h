#pragma once

#include "common/format/selector.h"
#include "replay/commands/result.h"
#include "replay/profile/ranking.h"

namespace vkr {

constexpr uint64_t kProfileVersion = 1;

struct ProfileRequest {
  std::vector<std::string> application;
  Path log;  // In place of an application: what the layer alone has written.
  bool light = false;
  measure::Window window;
  measure::Split split;
  Selector selector;
  Path output;
  Path trace;
  Path shaders;
  std::string driver;
  bool quiet_stdout = false;
};

// The result is also what `output` gets.
Result profile(const ProfileRequest& request);

}  // namespace vkr
