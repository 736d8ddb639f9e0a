#include "replay/timing/segments.h"

#include <algorithm>

namespace vkr::measure {

Segments find_segments(const log::Log& log, const std::vector<uint32_t>& classes,
                       const Window& window) {
  std::vector<bool> in_window(classes.size());
  for (const Row& row : rank(log, window, {}))
    for (const uint32_t member : row.members) in_window[member] = true;

  Segments segments;
  for (size_t begin = 0, end = 0; begin < classes.size(); begin = end) {
    std::vector<double> times_ns;
    std::optional<uint32_t> turn;
    double total_ns = 0;
    bool counts = true;
    for (; end < classes.size(); ++end) {
      const log::Dispatch dispatch = log.dispatches[end];
      if (end > begin && (dispatch.flags & log::kJoinsPrevious) == 0) break;
      times_ns.push_back(dispatch.time_ns);
      total_ns += dispatch.time_ns;
      if (!turn) turn = dispatch.turn();
      counts = counts && dispatch.timed() && in_window[end];
    }
    if (!counts || total_ns <= 0) continue;
    LikeSegments& like = segments[Words(&classes[begin], &classes[begin] + times_ns.size())];
    for (size_t i = like.shares.size(); i < times_ns.size(); ++i)
      like.shares.push_back(times_ns[i] / total_ns);
    like.times_ns[turn.value_or(0)].push_back(total_ns);
    like.took_turns = like.took_turns || turn;
    ++like.count;
  }
  return segments;
}

void TurnComparison::add_run(const Segments& segments) {
  for (const auto& [classes, like] : segments) {
    if (!like.took_turns || !has_any(classes, classes_)) continue;
    Kind& kind = kinds_[classes];
    kind.count = like.count;
    std::array<std::vector<double>, 2> own_ns;
    for (const size_t side : {0, 1})
      if (const auto found = like.times_ns.find(side * turn_); found != like.times_ns.end())
        own_ns[side] = found->second;
    const bool has_both = !own_ns[0].empty() && !own_ns[1].empty();
    for (const size_t side : {0, 1})
      if (!has_both && !own_ns[side].empty())
        kind.unpaired_ns[side].push_back(median(own_ns[side]));
    auto& [originals_ns, variants_ns] = has_both ? own_ns : kind.unpaired_ns;
    for (; !originals_ns.empty() && !variants_ns.empty();
         originals_ns.pop_back(), variants_ns.pop_back()) {
      timing_.add(originals_ns.back(), variants_ns.back());
      kind.savings_ns.push_back(originals_ns.back() - variants_ns.back());
    }
  }
}

double TurnComparison::saved_ns() const {
  double total_ns = 0;
  for (const auto& [classes, kind] : kinds_)
    if (!kind.savings_ns.empty())
      total_ns += middle_mean(kind.savings_ns) * static_cast<double>(kind.count);
  return total_ns;
}

}  // namespace vkr::measure
