#include "replay/measure/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vkr::measure {
namespace {

constexpr size_t kFewPushes = 8;

// A number for each item, equal where `key` is.
template <typename Item, typename KeyOf>
std::vector<uint32_t> classes(const std::vector<Item>& items, KeyOf key_of) {
  std::map<decltype(key_of(items[0])), uint32_t> known;
  std::vector<uint32_t> numbers;
  for (const Item& item : items)
    numbers.push_back(known.emplace(key_of(item), known.size()).first->second);
  return numbers;
}

std::vector<uint64_t> sizes_of(const log::Arguments& arguments) {
  std::vector<uint64_t> sizes;
  for (const log::BoundRange& range : arguments.ranges) sizes.push_back(range.size_bytes);
  return sizes;
}

void summarize_row(const log::Log& log, Row& row) {
  std::vector<double> times_ns;
  for (const uint32_t member : row.members) {
    const log::Dispatch& dispatch = log.dispatches[member];
    if (dispatch.timed()) times_ns.push_back(dispatch.time_ns);
    if ((dispatch.flags & log::kReplaced) != 0) ++row.replaced;
    if ((dispatch.flags & log::kOverlapped) != 0) ++row.overlapped;
  }
  if (!times_ns.empty()) {
    row.total_ns = std::accumulate(times_ns.begin(), times_ns.end(), 0.0) *
                   (static_cast<double>(row.members.size()) / static_cast<double>(times_ns.size()));
    row.time = summarize({times_ns});
  }
  // From the middle: past any warm-up, and likely to come in a shorter run too.
  const std::span<const uint32_t> later = std::span(row.members).subspan(row.members.size() / 2);
  row.typical =
      std::ranges::min(later.first(std::min<size_t>(later.size(), 64)), {}, [&](uint32_t member) {
        const log::Dispatch& dispatch = log.dispatches[member];
        return dispatch.timed() ? std::abs(dispatch.time_ns - row.time.median) : HUGE_VAL;
      });
}

}  // namespace

std::vector<Row> rank(const log::Log& log, const Window& window, const Split& split) {
  const auto pushes =
      classes(log.arguments, [](const log::Arguments& given) { return given.push_constants; });
  const auto sizes = classes(log.arguments, sizes_of);
  const auto devices = classes(log.devices, [](const log::Device& device) {
    return device.info.name + device.info.driver_info;
  });
  double end_s = 0;
  for (const log::Dispatch& dispatch : log.dispatches) end_s = std::max(end_s, dispatch.host_s);
  const double start_s = std::max(window.skip_s, window.last_s ? end_s - *window.last_s : 0);

  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> by_shape;
  std::vector<uint64_t> seen(log.shapes.size());
  for (uint32_t i = 0; i < log.dispatches.size(); ++i) {
    const log::Dispatch& dispatch = log.dispatches[i];
    if (seen[dispatch.shape]++ >= window.skip_first && dispatch.host_s >= start_s)
      by_shape[{devices[dispatch.device], dispatch.shape}].push_back(i);
  }

  const auto count_pushes = [&](const std::vector<uint32_t>& members) {
    std::set<uint32_t> kinds;
    for (const uint32_t member : members) kinds.insert(pushes[log.dispatches[member].arguments]);
    return kinds.size();
  };
  std::vector<Row> rows;
  for (const auto& [shape, members] : by_shape) {
    const bool by_push = split.push || (split.few_pushes && count_pushes(members) <= kFewPushes);
    std::map<std::pair<uint32_t, uint32_t>, Row> parts;
    for (const uint32_t member : members) {
      const uint32_t arguments = log.dispatches[member].arguments;
      parts[{by_push ? pushes[arguments] : 0, split.sizes ? sizes[arguments] : 0}]
          .members.push_back(member);
    }
    for (auto& [key, row] : parts) {
      row.by_push = by_push;
      row.push_kinds = count_pushes(row.members);
      summarize_row(log, row);
      rows.push_back(std::move(row));
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::total_ns);
  return rows;
}

double total_ns(const std::vector<Row>& rows) {
  double total = 0;
  for (const Row& row : rows) total += row.total_ns;
  return total;
}

double speed_up(const log::Log& log, const std::vector<Row>& rows) {
  constexpr size_t kFewestInQuarter = 4;
  std::multimap<double, double> times_by_ratio;
  for (const Row& row : rows) {
    std::vector<double> times_ns;
    for (const uint32_t member : row.members)
      if (log.dispatches[member].timed() && log.dispatches[member].time_ns > 0)
        times_ns.push_back(log.dispatches[member].time_ns);
    const auto quarter = static_cast<ptrdiff_t>(times_ns.size() / 4);
    times_by_ratio.emplace(times_ns.size() / 4 < kFewestInQuarter
                               ? 1
                               : median({times_ns.begin(), times_ns.begin() + quarter}) /
                                     median({times_ns.end() - quarter, times_ns.end()}),
                           row.total_ns);
  }
  double left_ns = total_ns(rows) / 2;
  for (const auto& [ratio, time_ns] : times_by_ratio) {
    left_ns -= time_ns;
    if (left_ns <= 0) return ratio;
  }
  return 1;
}

std::vector<uint64_t> occurrences(const log::Log& log) {
  const auto kinds =
      classes(log.shapes, [](const log::Shape& shape) { return occurrence_key(shape.key); });
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> counts;
  std::vector<uint64_t> numbers;
  for (const log::Dispatch& dispatch : log.dispatches)
    numbers.push_back(counts[{log.devices[dispatch.device].process, kinds[dispatch.shape]}]++);
  return numbers;
}

}  // namespace vkr::measure
