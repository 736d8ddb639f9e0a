// A segment is the dispatches between two of the application's barriers. They may overlap, so only
// their common time is known. Under VKREPLAY_ALTERNATE, one folder of replacements applies to a
// whole segment. This file compares the times of like segments under different folders.
#pragma once

#include <algorithm>
#include <map>

#include "replay/timing/paired_timing.h"
#include "replay/timing/ranking.h"

namespace vkr::measure {

// The segments of one run that have the same classes of dispatches, in the same order.
struct LikeSegments {
  // The dispatches' shares of the time.
  std::vector<double> shares;
  // The segments' times in order, by turn. A segment to which no folder applies is in turn 0.
  std::map<uint32_t, std::vector<double>> times_ns;
  bool took_turns = false;
  uint64_t count = 0;
};

using Segments = std::map<Words, LikeSegments>;  // By their dispatches' classes.

// `classes` has a number for each dispatch. Segments that were not timed are left out.
Segments find_segments(const log::Log& log, const std::vector<uint32_t>& classes,
                       const Window& window);

inline bool has_any(const Words& segment, const Words& classes) {
  return std::ranges::find_first_of(segment, classes) != segment.end();
}

// Compares one turn with turn 0, on the segments that contain one of the classes, over several
// runs.
class TurnComparison {
 public:
  TurnComparison(Words classes, uint32_t turn, const PairedTimingRules& rules)
      : classes_(std::move(classes)), turn_(turn), timing_(rules) {}

  void add_run(const Segments& segments);
  PairedTiming& timing() { return timing_; }
  // The time that the turn saves in a run. It is negative for a loss.
  double saved_ns() const;

 private:
  struct Kind {
    std::vector<double> savings_ns;
    uint64_t count = 0;
    // A command buffer that is recorded once has one turn for a whole run. The median of such a run
    // waits here, for a run with the other turn.
    std::array<std::vector<double>, 2> unpaired_ns;
  };

  Words classes_;
  uint32_t turn_;
  PairedTiming timing_;
  std::map<Words, Kind> kinds_;
};

}  // namespace vkr::measure
