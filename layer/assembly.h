#pragma once

#include "layer/plan.h"

namespace vkr::layer {

// A capture whose regions' contents are still in the staging memory.
struct Assembly {
  struct Contents {
    ByteView before;
    ByteView after;
    RangeSet writable;
  };

  Capture capture;
  std::vector<Contents> contents;  // By region.
};

// Once the copies are made. `sources` are those from Probe::sources_at_submission().
// Throws if the dispatch turns out to use what is not in the snapshot.
Assembly assemble(Device& device, const Plan& plan, std::vector<Source> sources,
                  const Staging& staging);

}  // namespace vkr::layer
