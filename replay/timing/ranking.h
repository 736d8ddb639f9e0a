// Groups the dispatches of a profile's log into rows, and ranks the rows by GPU time.
#pragma once

#include "common/format/profile_log.h"
#include "replay/timing/samples.h"

namespace vkr::measure {

// The part of a run whose dispatches count.
struct Window {
  double skip_s = 0;        // Seconds to leave out after the first submission.
  uint64_t skip_first = 0;  // Dispatches of each shape to leave out at the start.
  std::optional<double> last_s;

  // Both times count from the first submission. `end_s` is that of the last.
  double start_s(double end_s) const { return std::max(skip_s, last_s ? end_s - *last_s : 0); }
};

// What divides the dispatches of one shape into several rows.
struct Split {
  bool push = false;
  bool sizes = false;
  // Split by push constants only if the shape has a few distinct values of them. A few values
  // usually describe tensor sizes, while many are an offset or a time.
  bool few_pushes = false;
};

struct Row {
  std::vector<uint32_t> members;  // Indices into the log's dispatches.
  uint32_t typical = 0;           // A member from after the warm-up, with about the median time.
  bool by_push = false;           // All members have the same push constants.
  uint64_t push_kinds = 0;
  uint64_t replaced = 0;
  uint64_t overlapped = 0;
  Summary time;         // Of the members that were timed.
  double total_ns = 0;  // A member that was not timed counts with the mean time.
  double speed_up = 1;  // The median time of its first quarter, over that of its last.
};

// Returns the rows, the costliest first.
std::vector<Row> rank(const log::Log& log, const Window& window, const Split& split);
double total_ns(const std::vector<Row>& rows);
// How many times as long a row's dispatches took in the first quarter of the run as in the last.
// This is the median over the rows, weighted by their time. It is 1 if too few were timed to tell.
double speed_up(const std::vector<Row>& rows);
// For each dispatch, how many with the same OccurrenceKey its process had submitted before it.
std::vector<uint32_t> occurrences(const log::Log& log);

}  // namespace vkr::measure
