#include "replay/timing/neighbors.h"

#include <algorithm>
#include <cmath>

namespace vkr::measure {
namespace {

// So many members from the middle of a row stand for all of them.
constexpr size_t kOverlapSamples = 1024;

std::span<const uint32_t> overlap_sample(const Row& row) {
  const size_t count = std::min(row.members.size(), kOverlapSamples);
  return std::span(row.members).subspan((row.members.size() - count) / 2, count);
}

// The share of the launches that its group saves: 0 for a dispatch alone, and 1/2 in a pair.
double overlap_of(const log::Log& log, size_t dispatch) {
  return 1 - 1 / static_cast<double>(find_neighbors(log, dispatch).overlapping.size());
}

}  // namespace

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

void prefer_overlapping_member(const log::Log& log, Row& row) {
  constexpr double kLeastShare = 0.2;
  const std::span<const uint32_t> members = overlap_sample(row);
  std::map<double, double> counts;
  for (const uint32_t member : members) ++counts[overlap_of(log, member)];
  const auto most = std::ranges::max_element(
      counts, {}, [](const auto& entry) { return entry.first * entry.second; });
  const double overlap = most->first;
  if (most->second < kLeastShare * static_cast<double>(members.size()) ||
      overlap == overlap_of(log, row.typical))
    return;
  row.typical = std::ranges::min(members, {}, [&](uint32_t member) {
    return std::pair(overlap_of(log, member) != overlap,
                     std::abs(int64_t{member} - int64_t{row.typical}));
  });
}

std::optional<double> context_weight(const log::Log& log, const Row& row) {
  const double own = overlap_of(log, row.typical);
  if (own == 0) return std::nullopt;
  const std::span<const uint32_t> members = overlap_sample(row);
  double total = 0;
  for (const uint32_t member : members) total += overlap_of(log, member);
  return std::min(1.0, total / static_cast<double>(members.size()) / own);
}

}  // namespace vkr::measure
