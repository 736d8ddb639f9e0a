// How long an application takes for the work that it repeats, such as a token or a frame. This
// includes the host's work.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "common/format/submission_log.h"
#include "replay/timing/ranking.h"

namespace vkr::measure {

// A cycle lasts from one submission of some work to the next submission of the same work.
struct Cycles {
  uint64_t count = 0;
  double total_ns = 0;
};
using RepeatedWork = std::map<uint64_t, Cycles>;  // By the work that starts the cycles.

// Leaves out the time between two submissions whose works have not followed each other before,
// since an application loads data and compiles shaders there. Of each stretch that is left, only
// whole cycles count. A part of a cycle would give the host's work or the GPU's too much weight.
RepeatedWork find_repeated_work(std::vector<LoggedSubmission> submissions, const Window& window);

// The time of two runs for the cycles that both have. Each kind of cycle counts as often as the
// first run has it.
std::array<double, 2> running_times_ns(const RepeatedWork& first, const RepeatedWork& second);

}  // namespace vkr::measure
