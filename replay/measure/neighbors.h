// Finds, in a profile's log, the dispatches that a dispatch overlaps in the application.
#pragma once

#include "common/format/profile_log.h"

namespace vkr::measure {

// Indices into the log's dispatches.
struct Neighbors {
  Range overlapping;  // It includes the dispatch itself.
  // With those up to the next barrier on either side, which start and end the overlap.
  Range with_sides;
};

Neighbors find_neighbors(const log::Log& log, size_t dispatch);

}  // namespace vkr::measure
