// Keeps a few candidates that take very long to compile from holding up a search.
#pragma once

#include <cmath>
#include <functional>
#include <map>

#include "common/format/capture.h"

namespace vkr {

struct CompilePatience {
  double least_s = 6;
  double times_median = 3;
  // A shorter compilation may have come from the driver's cache, so it is left out of the median.
  double cached_s = 0.3;
  // The limit if too few compilations have ended to give a median, and the highest limit of all.
  double most_s = HUGE_VAL;
};

// Why each pipeline was dropped, by the hash of its SPIR-V and its state. A search of another grid
// of the same shader then need not wait for it again.
using DroppedPipelines = std::map<std::pair<std::string, PipelineState>, std::string>;

// As parallel_for(), in a worker. A driver's compiler cannot be stopped, so the worker is abandoned
// once all the items that are running have taken too long.
void compile_unless_slow(size_t count, const std::function<void(size_t)>& compile,
                         const CompilePatience& patience = {});

}  // namespace vkr
