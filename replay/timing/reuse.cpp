#include "replay/timing/reuse.h"

#include <algorithm>

namespace vkr::measure {
namespace {

constexpr uint64_t kNegligibleBytes = 256 << 10;

// Estimates how much of a bound range is really used. ggml binds an output up to the end of its
// buffer, and a later dispatch that binds the same memory reveals its real size.
Range used_range(const log::Log& log, size_t index, const log::BoundRange& range) {
  constexpr size_t kLookAhead = 64;
  for (size_t i = index + 1;
       range.to_end != 0 && i < std::min(index + kLookAhead, log.dispatches.size()); ++i)
    for (const log::BoundRange& next : log.arguments[log.dispatches[i].arguments].ranges)
      if (next.memory == range.memory && next.begin == range.begin &&
          next.size_bytes < range.size_bytes)
        return {next.begin, next.begin + next.size_bytes};
  return {range.begin, range.begin + range.size_bytes};
}

uint64_t size_of(const std::vector<Touch>& touches) {
  uint64_t total = 0;
  for (const Touch& touch : touches) total += touch.size_bytes;
  return total;
}

void add_other(std::vector<Touch>& touches, uint64_t size_bytes, bool written) {
  const auto same_kind = std::ranges::find_if(
      touches, [&](const Touch& touch) { return !touch.view && touch.written == written; });
  if (same_kind != touches.end())
    same_kind->size_bytes += size_bytes;
  else if (size_bytes > 0)
    touches.push_back({std::nullopt, size_bytes, written});
}

// Builds a CacheHistory from the dispatches before the captured one, which are added latest first.
class HistoryBuilder {
 public:
  HistoryBuilder(const log::Log& log, size_t index, const std::vector<View>& views) : log_(log) {
    for (const log::BoundRange& range : log.arguments[log.dispatches[index].arguments].ranges) {
      const auto view = std::ranges::find_if(views, [&](const View& one) {
        return one.region && one.set == range.set && one.binding == range.binding;
      });
      const ViewMemory bound{static_cast<uint32_t>(view - views.begin()), range.memory,
                             RangeSet(used_range(log, index, range))};
      const auto repeats = [&](const ViewMemory& other) {
        return other.memory == bound.memory && other.bytes == bound.bytes;
      };
      if (view != views.end() && std::ranges::none_of(pending_views_, repeats))
        pending_views_.push_back(bound);
    }
  }

  bool done() const { return pending_views_.empty() || total_bytes_ >= kEvictingBytes; }

  void add_earlier_dispatch(size_t index) {
    // Consecutive small dispatches share one entry of the history.
    if (history_.empty() || size_of(history_.back()) >= kEvictingBytes / 128)
      history_.emplace_back();
    std::vector<log::BoundRange> ranges = log_.arguments[log_.dispatches[index].arguments].ranges;
    std::ranges::stable_sort(ranges, std::greater(), &log::BoundRange::written);
    for (const log::BoundRange& range : ranges) {
      RangeSet& seen = seen_[range.memory];
      RangeSet newly_seen = RangeSet(used_range(log_, index, range)) - seen;
      seen = seen | newly_seen;
      total_bytes_ += newly_seen.size_bytes();
      std::erase_if(pending_views_, [&](const ViewMemory& bound) {
        if (bound.memory != range.memory ||
            2 * (bound.bytes & seen).size_bytes() < bound.bytes.size_bytes())
          return false;
        history_.back().push_back({bound.view, bound.bytes.size_bytes(), range.written != 0});
        newly_seen = newly_seen - bound.bytes;
        return true;
      });
      add_other(history_.back(), newly_seen.size_bytes(), range.written != 0);
    }
  }

  // A view that no earlier dispatch used is not in the caches, so the history then ends with a full
  // eviction.
  CacheHistory finish() {
    if (!done()) history_.push_back({{std::nullopt, kEvictingBytes}});
    return std::move(history_);
  }

 private:
  struct ViewMemory {
    uint32_t view;
    uint64_t memory;
    RangeSet bytes;
  };

  const log::Log& log_;
  std::vector<ViewMemory> pending_views_;
  std::map<uint64_t, RangeSet> seen_;
  uint64_t total_bytes_ = 0;
  CacheHistory history_;
};

}  // namespace

CacheHistory cache_history(const log::Log& log, size_t index, const std::vector<View>& views) {
  constexpr size_t kMaxLookBack = 20'000;
  constexpr size_t kMaxRanges = 256;
  if (log.arguments[log.dispatches[index].arguments].ranges.size() > kMaxRanges) return {};
  HistoryBuilder builder(log, index, views);
  for (size_t back = 1; back <= std::min(index, kMaxLookBack) && !builder.done(); ++back)
    if (log.dispatches[index - back].device == log.dispatches[index].device)
      builder.add_earlier_dispatch(index - back);
  return builder.finish();
}

std::vector<CacheStep> plan_cache_steps(const CacheHistory& history, uint64_t cache_bytes) {
  // A dispatch accesses its buffers concurrently, not one after the other. To imitate that, large
  // accesses are interleaved in slices.
  constexpr uint64_t kSliceBytes = 16 << 20;
  std::vector<CacheStep> steps;
  uint64_t planned_bytes = 0;
  bool evicts = false;
  for (const std::vector<Touch>& touches : history) {
    const uint64_t slices = std::max<uint64_t>(size_of(touches) / kSliceBytes, 1);
    for (uint64_t slice = slices; slice-- > 0 && planned_bytes < cache_bytes;)
      for (const Touch& touch : touches) {
        const uint64_t begin = touch.size_bytes * slice / slices;
        const uint64_t size_bytes = touch.size_bytes * (slice + 1) / slices - begin;
        if (!touch.view && size_bytes < kNegligibleBytes) continue;
        planned_bytes += size_bytes;
        evicts = evicts || !touch.view;
        if (!touch.view && !steps.empty() && !steps.back().touch.view &&
            steps.back().touch.written == touch.written)
          steps.back().touch.size_bytes += size_bytes;
        else
          steps.push_back({{touch.view, size_bytes, touch.written}, touch.view ? begin : 0});
      }
  }
  std::ranges::reverse(steps);
  return evicts ? steps : std::vector<CacheStep>();
}

}  // namespace vkr::measure
