// A profile's log, as rows of like dispatches.
#pragma once

#include "common/format/profile_log.h"
#include "replay/measure/samples.h"

namespace vkr::measure {

// Which dispatches count.
struct Window {
  double skip_s = 0;        // From the first submission.
  uint64_t skip_first = 0;  // Of each pipeline and grid.
  std::optional<double> last_s;
};

// What tells rows apart, beside the pipeline and the grid.
struct Split {
  bool push = false;
  bool sizes = false;
  // Push constants, where they have only a few values: those stand for shapes, and many for an
  // offset or a time.
  bool few_pushes = false;
};

struct Row {
  std::vector<uint32_t> members;  // Indices of dispatches, like `typical`.
  uint32_t typical = 0;           // One from the steady state, with about the median time.
  bool by_push = false;           // All members have the same push constants.
  uint64_t push_kinds = 0;
  uint64_t replaced = 0;
  uint64_t overlapped = 0;
  Summary time;         // Of those that were timed.
  double total_ns = 0;  // The others count with the mean.
};

// The costliest first.
std::vector<Row> rank(const log::Log& log, const Window& window, const Split& split);
double total_ns(const std::vector<Row>& rows);
// How many times as long like dispatches took in the first quarter of the run as in the last: the
// median over the rows, by their time. 1 where too few were timed to tell.
double speed_up(const log::Log& log, const std::vector<Row>& rows);
// For each dispatch, how many of its shader and grid its process had submitted before.
std::vector<uint64_t> occurrences(const log::Log& log);

}  // namespace vkr::measure
