#pragma once

#include "common/format/selector.h"
#include "replay/commands/contest.h"
#include "replay/tuning/space.h"

namespace vkr {

struct TuneRequest {
  Path path;
  SpaceSpec space;
  ContestOptions contest;
  size_t max_candidates = 200;
  bool restart = false;
  bool keep_history = true;
  Selector selector;  // Among the captures of a set.
  std::function<void(const std::string&)> progress;
};

Result tune(const TuneRequest& request);

}  // namespace vkr
