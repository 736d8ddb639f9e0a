#include "replay/measure/neighbors.h"

namespace vkr::measure {

Neighbors find_neighbors(const log::Log& log, size_t dispatch) {
  constexpr size_t kMaxOverlapping = 16;
  constexpr size_t kMaxOfSide = 4;
  const log::Dispatch own = log.dispatches[dispatch];
  const auto is_on_queue = [&](size_t i) {
    return i < log.dispatches.size() && log.dispatches[i].device == own.device &&
           log.dispatches[i].queue == own.queue;
  };
  const auto overlaps_previous = [&](size_t i) {
    return i > 0 && is_on_queue(i) && is_on_queue(i - 1) &&
           (log.dispatches[i].flags & log::kNoBarrierBefore) != 0;
  };
  const auto group_of = [&](size_t i, size_t reach) {
    Range group{i, i + 1};
    while (overlaps_previous(group.begin) && i - group.begin < reach) --group.begin;
    while (overlaps_previous(group.end) && group.end - i <= reach) ++group.end;
    return group;
  };
  Neighbors found{group_of(dispatch, kMaxOverlapping)};
  const auto [begin, end] = found.overlapping;
  found.with_sides = {
      begin > 0 && is_on_queue(begin - 1) ? group_of(begin - 1, kMaxOfSide - 1).begin : begin,
      is_on_queue(end) ? group_of(end, kMaxOfSide - 1).end : end};
  return found;
}

}  // namespace vkr::measure
