#include "replay/timing/chains.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace vkr::measure {
namespace {

constexpr size_t kLongestChain = 3;
// Only the end of a long run is searched.
constexpr size_t kSearchedDispatches = 20'000;
// So many later dispatches are asked whether they need a chain's intermediate result too.
constexpr size_t kLookAhead = 32;

struct SearchedDispatch {
  log::Dispatch dispatch;
  double time_ns = 0;  // The median of its row.
  std::vector<log::BoundRange> ranges;
};

// Returns the size of what both ranges name. A range that runs to the end of its buffer says only
// where the data starts.
uint64_t shared_bytes(const log::BoundRange& a, const log::BoundRange& b) {
  if (a.memory != b.memory || (a.begin != b.begin && (a.begin < b.begin ? a : b).to_end != 0))
    return 0;
  const uint64_t end = std::min(a.begin + a.size_bytes, b.begin + b.size_bytes);
  return end - std::min(end, std::max(a.begin, b.begin));
}

// Returns the bytes that need not be moved if the dispatch at `at` is fused with the next, or 0 if
// it does not feed it.
uint64_t bytes_saved(const std::vector<SearchedDispatch>& all, size_t at) {
  const SearchedDispatch& next = all[at + 1];
  if (next.dispatch.device != all[at].dispatch.device ||
      next.dispatch.queue != all[at].dispatch.queue)
    return 0;
  uint64_t saved = 0;
  for (const log::BoundRange& output : all[at].ranges) {
    const auto size_in = [&](const SearchedDispatch& other, bool written) {
      uint64_t size_bytes = 0;
      for (const log::BoundRange& range : other.ranges)
        if ((range.written != 0) == written)
          size_bytes = std::max(size_bytes, shared_bytes(output, range));
      return size_bytes;
    };
    const uint64_t read = output.written != 0 ? size_in(next, false) : 0;
    bool is_needed_later = false;
    for (size_t i = at + 2;
         read > 0 && i < std::min(all.size(), at + kLookAhead) && size_in(all[i - 1], true) == 0;
         ++i)
      is_needed_later = is_needed_later || size_in(all[i], false) > 0;
    saved += is_needed_later ? read : 2 * read;
  }
  return saved;
}

std::vector<SearchedDispatch> searched_dispatches(const log::Log& log, const std::vector<Row>& rows,
                                                  size_t& first) {
  size_t earliest = log.dispatches.size();
  for (const Row& row : rows) earliest = std::min<size_t>(earliest, std::ranges::min(row.members));
  first = std::max(earliest,
                   log.dispatches.size() - std::min(log.dispatches.size(), kSearchedDispatches));
  std::vector<SearchedDispatch> all;
  for (size_t i = first; i < log.dispatches.size(); ++i)
    all.push_back({log.dispatches[i], 0, log.arguments[log.dispatches[i].arguments].ranges});
  for (const Row& row : rows)
    for (const uint32_t member : row.members)
      if (member >= first) all[member - first].time_ns = row.time.median;
  return all;
}

}  // namespace

std::vector<Chain> find_chains(const log::Log& log, const std::vector<Row>& rows,
                               size_t max_count) {
  size_t first = 0;
  const std::vector<SearchedDispatch> all = searched_dispatches(log, rows, first);
  // The quickest dispatch shows what a launch and a barrier cost, and the best rate what moving a
  // byte costs.
  double launch_ns = INFINITY;
  double bytes_per_ns = 0;
  double all_ns = 0;
  for (const SearchedDispatch& one : all) {
    if (one.time_ns <= 0) continue;
    uint64_t size_bytes = 0;
    for (const log::BoundRange& range : one.ranges)
      size_bytes += range.to_end != 0 ? 0 : range.size_bytes;
    launch_ns = std::min(launch_ns, one.time_ns);
    bytes_per_ns = std::max(bytes_per_ns, static_cast<double>(size_bytes) / one.time_ns);
    all_ns += one.time_ns;
  }
  if (all_ns == 0) return {};

  std::map<std::vector<uint32_t>, Chain> by_shapes;
  for (size_t begin = 0; begin < all.size(); ++begin) {
    std::vector<uint32_t> shapes{all[begin].dispatch.shape};
    Chain one;
    double sum_ns = all[begin].time_ns;
    double longest_ns = sum_ns;
    for (size_t at = begin; at + 1 < all.size() && shapes.size() < kLongestChain; ++at) {
      const uint64_t bytes = bytes_saved(all, at);
      if (bytes == 0) break;
      const SearchedDispatch& next = all[at + 1];
      shapes.push_back(next.dispatch.shape);
      sum_ns += next.time_ns;
      longest_ns = std::max(longest_ns, next.time_ns);
      one.bytes += bytes;
      one.barriers += (next.dispatch.flags & log::kNoBarrierBefore) == 0 ? 1 : 0;
      const double saved_ns =
          launch_ns * static_cast<double>(shapes.size() - 1) +
          (bytes_per_ns > 0 ? static_cast<double>(one.bytes) / bytes_per_ns : 0);
      Chain& sum = by_shapes[shapes];
      sum = {first + begin,
             shapes.size(),
             sum.count + 1,
             sum.launches + shapes.size() - 1,
             sum.barriers + one.barriers,
             sum.bytes + one.bytes,
             sum.share + std::min(saved_ns, sum_ns - longest_ns) / all_ns};
    }
  }
  std::vector<Chain> chains;
  for (const auto& [shapes, chain] : by_shapes) chains.push_back(chain);
  // Each further dispatch makes a fusion harder to write, so the gain counts for each launch that
  // is saved.
  std::ranges::stable_sort(chains, std::greater(), [](const Chain& chain) {
    return std::pair(chain.share / static_cast<double>(chain.length - 1), chain.bytes);
  });
  chains.resize(std::min(chains.size(), max_count));
  return chains;
}

}  // namespace vkr::measure
