// For `vkreplay find`: decides what to copy of a dispatch that is being recorded. Copying a model's
// weights for each dispatch would take far longer than the dispatch.
#pragma once

#include "layer/capture/plan.h"

namespace vkr::layer {

constexpr const char* kPastWatchLimit = "it repeats a shape, and came after --time-limit";

struct CopyChoice {
  enum Kind {
    kNothing,
    kLight,      // See Snapshot::finish().
    kIfSuspect,  // This and the next two copy everything. They say when that becomes a capture.
    kSample,     // The first few times that its command buffer runs.
    kAlways,
  };

  Kind kind = kIfSuspect;
  bool wants_limits = false;
};

// Whether a dispatch of the shape that is submitted now falls under --skip or --skip-first.
// `earlier` is the number of those before it.
bool is_skipped(uint64_t earlier);
bool is_past_watch_limit();

// `light` is the dispatch's light plan. Throws if it would be handed over but for the time limit.
CopyChoice choose_copies(Shape& shape, const CapturePlan& light, bool may_match);

}  // namespace vkr::layer
