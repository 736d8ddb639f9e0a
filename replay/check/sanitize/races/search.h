// Finds the data races, and the barriers that are not reached alike, in a log of events.
#pragma once

#include <optional>

#include "replay/check/sanitize/races/access_order.h"

namespace vkr::races {

// All races between two sites, either within workgroups or between them.
struct Race {
  // The first site writes. If only one of them is a plain store, that one is first.
  std::array<uint32_t, 2> sites{};
  std::array<uint32_t, 2> invocations{};  // The lowest pair that was seen to race.
  bool between_groups = false;
  bool lacks_coherence = false;  // As Order::kNotCoherent.
  bool same_value = false;       // No order of the accesses would change any value.
  uint64_t count = 0;
};

// Leaves out the workgroups that are flagged in `ignored`.
std::vector<Race> find_races(const std::vector<Site>& sites, const EventLog& log,
                             bool implicit_acquire, const std::vector<bool>& ignored);

// The first workgroup barrier that one invocation of a workgroup reaches and another does not.
struct DivergentBarrier {
  uint32_t site = 0;
  uint32_t invocation = 0;
  uint32_t absent = 0;
  // How often each of the two reaches the barrier in all.
  uint32_t times = 0;
  uint32_t times_of_absent = 0;
};

// Returns at most one for each workgroup.
std::vector<DivergentBarrier> find_divergent_barriers(const std::vector<Site>& sites,
                                                      const EventLog& log);

}  // namespace vkr::races
