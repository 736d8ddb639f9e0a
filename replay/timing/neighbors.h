// Finds, in a profile's log, the dispatches that a dispatch overlaps in the application.
#pragma once

#include "replay/timing/ranking.h"

namespace vkr::measure {

// Indices into the log's dispatches.
struct Neighbors {
  Range overlapping;  // It includes the dispatch itself.
  // With those up to the next barrier on either side, which start and end the overlap.
  Range with_sides;
};

Neighbors find_neighbors(const log::Log& log, size_t dispatch);

// Makes the row's typical member one that shows its overlap, if many of its members overlap others.
void prefer_overlapping_member(const log::Log& log, Row& row);
// How much the row's members overlap others on average, as a share of what its typical member does.
// It is at most 1, and is not known if that member runs alone.
std::optional<double> context_weight(const log::Log& log, const Row& row);

}  // namespace vkr::measure
