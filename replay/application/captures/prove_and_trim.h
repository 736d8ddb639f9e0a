// Proves captures by replaying them, and drops the memory that their dispatches do not need.
#pragma once

#include "common/os/files.h"
#include "replay/model/check.h"
#include "replay/worker/options.h"

namespace vkr {

struct TrimOptions {
  bool drop = true;  // If false, the capture is only proved.
  bool hash_outputs = false;
};

// The bytes of a region that a trimmed capture keeps, from before and after the dispatch.
struct KeptBytes {
  RangeSet before;
  RangeSet after;
};

KeptBytes choose_kept(const Region& region, const RangeSet& read, const RangeSet& written,
                      bool writable);

// Replays each capture and records in it which bytes the dispatch wrote. A capture is trimmed only
// if the trimmed one also replays bit-exactly.
std::vector<ProvedCapture> prove_and_trim(const std::vector<Path>& paths,
                                          const ReplayOptions& replay, const TrimOptions& options);

}  // namespace vkr
