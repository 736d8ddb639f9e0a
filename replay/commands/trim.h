#pragma once

#include "replay/commands/result.h"
#include "replay/engine/options.h"

namespace vkr {

struct TrimOptions {
  bool drop = true;
  bool hash_outputs = false;
};

struct TrimRequest {
  Path path;
  TrimOptions options;
  ReplayOptions replay;
};

Result trim(const TrimRequest& request);

// Replays each capture, notes in it which bytes the dispatch wrote, and trims it if that can be
// proved. A result is as an entry of check(), with "trimmed" and its sizes.
std::vector<Result> prove_and_trim(const std::vector<Path>& paths, const ReplayOptions& replay,
                                   const TrimOptions& options);

}  // namespace vkr
