// Builds the description of a capture (its regions and views) from the copies that the GPU made.
#pragma once

#include "layer/capture/plan.h"

namespace vkr::layer {

// A capture that is ready to be written. The contents of its regions are still in staging memory.
struct AssembledCapture {
  struct Contents {
    ByteView before;
    // These cover at least the writable bytes.
    std::vector<Snapshot::Part> after;
    RangeSet writable;
    // Other work may write a resource while the dispatch runs, if the dispatch does not use it.
    bool may_be_unused = false;
  };

  Capture capture;
  std::vector<Contents> contents;  // One for each region.
};

// Call this after the GPU has made the copies. `late` is the result of
// DispatchCopies::late_descriptors(). Throws if a binding that is not an array
// refers to a resource that was not copied.
AssembledCapture assemble(Device& device, const CapturePlan& plan, Resolution late,
                          const Staging& staging);

}  // namespace vkr::layer
