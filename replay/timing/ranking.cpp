#include "replay/timing/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/hash_index.h"
#include "common/format/paged_file.h"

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

uint64_t hash_of_pushes(const log::Arguments& arguments) {
  return hash_of(arguments.push_constants);
}

uint64_t hash_of_sizes(const log::Arguments& arguments) {
  Bytes sizes;
  for (const log::BoundRange& range : arguments.ranges) log::append(sizes, range.size_bytes);
  return hash_of(sizes);
}

// A number for each of the log's arguments, equal where `hash` is.
PagedArray<uint32_t> argument_classes(const log::Log& log,
                                      uint64_t (*hash)(const log::Arguments&)) {
  HashIndex known(log.arguments.size());
  PagedArray<uint32_t> numbers;
  for (size_t i = 0; i < log.arguments.size(); ++i)
    numbers.push_back(known.add(hash(log.arguments[i])));
  return numbers;
}

// How many times as long the first quarter of the times is as the last. It reorders the times.
double speed_up_within(std::span<double> times_ns) {
  constexpr size_t kFewestInQuarter = 4;
  const std::span<double> positive(times_ns.begin(),
                                   std::remove(times_ns.begin(), times_ns.end(), 0.0));
  std::fill(positive.end(), times_ns.end(), 0.0);
  const size_t quarter = positive.size() / 4;
  if (quarter < kFewestInQuarter) return 1;
  return median(positive.first(quarter)) / median(positive.last(quarter));
}

// Builds the rows in a few passes over the log, each in the log's order. No pass holds more than 12
// bytes for each dispatch.
class RowBuilder {
 public:
  RowBuilder(const log::Log& log, const Split& split)
      : log_(log),
        split_(split),
        pushes_(argument_classes(log, hash_of_pushes)),
        sizes_(split.sizes ? argument_classes(log, hash_of_sizes) : PagedArray<uint32_t>()),
        devices_(classes(log.devices, [](const log::Device& device) {
          return device.info.name + device.info.driver_info;
        })) {}

  std::vector<Row> build(const Window& window) {
    select(window);
    assign_rows();
    count_push_kinds();
    summarize_times();
    list_members();
    std::vector<Row> ordered;
    ordered.reserve(rows_.size());
    for (const auto& [key, index] : indices_) ordered.push_back(std::move(rows_[index]));
    return ordered;
  }

 private:
  static constexpr uint32_t kLeftOut = UINT32_MAX;
  using ShapeOnDevice = std::pair<uint32_t, uint32_t>;

  ShapeOnDevice shape_on_device(const log::Dispatch& dispatch) const {
    return {devices_[dispatch.device], dispatch.shape};
  }

  void select(const Window& window) {
    const auto host_s = [&](uint64_t time_ns) {
      return (static_cast<double>(time_ns) - static_cast<double>(log_.first_host_ns)) / 1e9;
    };
    const double start_s =
        std::max(window.start_s(log_.last_host_s), host_s(log_.timed_span.begin_ns));
    const double end_s = host_s(log_.timed_span.end_ns);
    std::vector<uint64_t> seen(log_.shapes.size());
    row_of_.assign(log_.dispatches.size(), kLeftOut);
    for (size_t i = 0; i < row_of_.size(); ++i) {
      const log::Dispatch dispatch = log_.dispatches[i];
      if (seen[dispatch.shape]++ < window.skip_first || dispatch.host_s < start_s ||
          dispatch.host_s > end_s)
        continue;
      row_of_[i] = 0;
      if (!split_.few_pushes) continue;
      std::set<uint32_t>& kinds = first_pushes_[shape_on_device(dispatch)];
      if (kinds.size() <= kFewPushes) kinds.insert(pushes_[dispatch.arguments]);
    }
  }

  void assign_rows() {
    for (size_t i = 0; i < row_of_.size(); ++i) {
      if (row_of_[i] == kLeftOut) continue;
      const log::Dispatch dispatch = log_.dispatches[i];
      const ShapeOnDevice shape = shape_on_device(dispatch);
      const bool by_push =
          split_.push || (split_.few_pushes && first_pushes_[shape].size() <= kFewPushes);
      const auto [known, added] =
          indices_.try_emplace({shape, by_push ? pushes_[dispatch.arguments] : 0,
                                split_.sizes ? sizes_[dispatch.arguments] : 0},
                               rows_.size());
      if (added) {
        rows_.emplace_back().by_push = by_push;
        counts_.push_back(0);
      }
      row_of_[i] = known->second;
      ++counts_[known->second];
      Row& row = rows_[known->second];
      if ((dispatch.flags & log::kReplaced) != 0) ++row.replaced;
      if ((dispatch.flags & log::kOverlapped) != 0) ++row.overlapped;
    }
  }

  // Calls `use` for each row, with the values that `value_of` gives for its dispatches, in order.
  template <typename T, typename ValueOf, typename Use>
  void gather(ValueOf value_of, Use use) {
    std::vector<size_t> begins{0};
    for (const uint32_t count : counts_) begins.push_back(begins.back() + count);
    std::vector<size_t> ends = begins;
    std::vector<T> values(begins.back());
    for (size_t i = 0; i < row_of_.size(); ++i)
      if (row_of_[i] != kLeftOut)
        if (const std::optional<T> value = value_of(log_.dispatches[i]))
          values[ends[row_of_[i]]++] = *value;
    for (size_t row = 0; row < rows_.size(); ++row)
      use(row, std::span(values).subspan(begins[row], ends[row] - begins[row]));
  }

  void count_push_kinds() {
    gather<uint32_t>([&](const log::Dispatch& dispatch) { return pushes_[dispatch.arguments]; },
                     [&](size_t row, std::span<uint32_t> kinds) {
                       std::ranges::sort(kinds);
                       rows_[row].push_kinds =
                           std::unique(kinds.begin(), kinds.end()) - kinds.begin();
                     });
  }

  void summarize_times() {
    gather<double>(
        [](const log::Dispatch& dispatch) {
          return dispatch.timed() ? std::optional(dispatch.time_ns) : std::nullopt;
        },
        [&](size_t index, std::span<double> times_ns) {
          if (times_ns.empty()) return;
          Row& row = rows_[index];
          row.total_ns = std::accumulate(times_ns.begin(), times_ns.end(), 0.0) *
                         (counts_[index] / static_cast<double>(times_ns.size()));
          row.speed_up = speed_up_within(times_ns);
          row.time = sort_and_summarize(times_ns);
        });
  }

  // The typical member is from the middle: past any warm-up, and likely to come in a shorter run
  // too.
  void list_members() {
    constexpr size_t kTypicalChoices = 64;
    for (size_t row = 0; row < rows_.size(); ++row) rows_[row].members.reserve(counts_[row]);
    std::vector<double> nearest_ns(rows_.size());
    for (uint32_t i = 0; i < row_of_.size(); ++i) {
      const uint32_t index = row_of_[i];
      if (index == kLeftOut) continue;
      Row& row = rows_[index];
      const size_t place = row.members.size();
      const size_t middle = counts_[index] / 2;
      row.members.push_back(i);
      if (place < middle || place >= middle + kTypicalChoices) continue;
      const log::Dispatch dispatch = log_.dispatches[i];
      const double off_ns =
          dispatch.timed() ? std::abs(dispatch.time_ns - row.time.median) : HUGE_VAL;
      if (place == middle || off_ns < nearest_ns[index]) {
        row.typical = i;
        nearest_ns[index] = off_ns;
      }
    }
  }

  const log::Log& log_;
  Split split_;
  PagedArray<uint32_t> pushes_;
  PagedArray<uint32_t> sizes_;
  std::vector<uint32_t> devices_;
  // Up to one more than kFewPushes of each shape's values.
  std::map<ShapeOnDevice, std::set<uint32_t>> first_pushes_;
  // Indices into `rows_`, by shape, push constants and sizes.
  std::map<std::tuple<ShapeOnDevice, uint32_t, uint32_t>, uint32_t> indices_;
  std::vector<uint32_t> row_of_;  // For each dispatch.
  std::vector<Row> rows_;
  std::vector<uint32_t> counts_;  // For each row.
};

}  // namespace

std::vector<Row> rank(const log::Log& log, const Window& window, const Split& split) {
  std::vector<Row> rows = RowBuilder(log, split).build(window);
  std::ranges::stable_sort(rows, std::greater(), &Row::total_ns);
  return rows;
}

double total_ns(const std::vector<Row>& rows) {
  double total = 0;
  for (const Row& row : rows) total += row.total_ns;
  return total;
}

double speed_up(const std::vector<Row>& rows) {
  std::multimap<double, double> times_by_ratio;
  for (const Row& row : rows) times_by_ratio.emplace(row.speed_up, row.total_ns);
  double left_ns = total_ns(rows) / 2;
  for (const auto& [ratio, time_ns] : times_by_ratio) {
    left_ns -= time_ns;
    if (left_ns <= 0) return ratio;
  }
  return 1;
}

std::vector<uint32_t> occurrences(const log::Log& log) {
  const auto kinds =
      classes(log.shapes, [](const log::Shape& shape) { return occurrence_key(shape.key); });
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> counts;
  std::vector<uint32_t> numbers(log.dispatches.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    const log::Dispatch dispatch = log.dispatches[i];
    numbers[i] = counts[{log.devices[dispatch.device].process, kinds[dispatch.shape]}]++;
  }
  return numbers;
}

}  // namespace vkr::measure
