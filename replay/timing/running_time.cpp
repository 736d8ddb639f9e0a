#include "replay/timing/running_time.h"

#include <algorithm>
#include <set>
#include <span>

namespace vkr::measure {
namespace {

// The work that comes least often starts the longest cycles, which contain those of all the others.
void add_whole_cycles(std::span<const LoggedSubmission> stretch, RepeatedWork& repeated) {
  struct Occurrences {
    uint64_t count = 0;
    uint64_t last_ns = 0;
  };
  std::map<uint64_t, Occurrences> by_work;
  for (const LoggedSubmission& one : stretch) {
    ++by_work[one.work].count;
    by_work[one.work].last_ns = one.host_ns;
  }
  const auto count_of = [&](const LoggedSubmission& one) {
    const uint64_t count = by_work.at(one.work).count;
    return count > 1 ? count : UINT64_MAX;
  };
  const auto start = std::ranges::min_element(stretch, {}, count_of);
  if (start == stretch.end() || count_of(*start) == UINT64_MAX) return;
  Cycles& cycles = repeated[start->work];
  cycles.count += count_of(*start) - 1;
  cycles.total_ns += static_cast<double>(by_work.at(start->work).last_ns - start->host_ns);
}

}  // namespace

RepeatedWork find_repeated_work(std::vector<LoggedSubmission> submissions, const Window& window) {
  if (submissions.empty()) return {};
  const auto [first, last] = std::ranges::minmax(submissions, {}, &LoggedSubmission::host_ns);
  const uint64_t first_ns = first.host_ns;
  const auto time_s = [&](const LoggedSubmission& one) {
    return static_cast<double>(one.host_ns - first_ns) / 1e9;
  };
  const double start_s = window.start_s(time_s(last));
  std::ranges::stable_sort(submissions, {}, &LoggedSubmission::process);

  RepeatedWork repeated;
  std::set<std::array<uint64_t, 3>> successions;
  std::map<uint64_t, uint64_t> seen;
  size_t begin = 0;
  for (size_t i = 1; i < submissions.size(); ++i) {
    const LoggedSubmission& before = submissions[i - 1];
    const LoggedSubmission& one = submissions[i];
    const bool is_new = before.process != one.process ||
                        successions.insert({one.process, before.work, one.work}).second;
    const bool is_skipped = seen[before.work]++ < window.skip_first || time_s(before) < start_s;
    if (!is_new && !is_skipped) continue;
    add_whole_cycles(std::span(submissions).subspan(begin, i - begin), repeated);
    begin = i;
  }
  add_whole_cycles(std::span(submissions).subspan(begin), repeated);
  return repeated;
}

std::array<double, 2> running_times_ns(const RepeatedWork& first, const RepeatedWork& second) {
  std::array<double, 2> times_ns{};
  for (const auto& [work, cycles] : first) {
    const auto other = second.find(work);
    if (other == second.end()) continue;
    times_ns[0] += cycles.total_ns;
    times_ns[1] += other->second.total_ns * static_cast<double>(cycles.count) /
                   static_cast<double>(other->second.count);
  }
  return times_ns;
}

}  // namespace vkr::measure
