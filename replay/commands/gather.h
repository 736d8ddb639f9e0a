// What a report is made of.
#pragma once

#include "replay/commands/result.h"
#include "replay/engine/options.h"

namespace vkr {

struct GatherRequest {
  std::vector<Path> paths;
  bool replays = true;
  std::vector<std::string> targets;
  ReplayOptions replay;
};

// "parts", each with its "kind" (a command), its "origin" and its "result" for one capture; and
// "notes" on what could not be had.
Result gather(const GatherRequest& request);

}  // namespace vkr
