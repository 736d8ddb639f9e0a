#include "replay/timing/running_time.h"

#include <gtest/gtest.h>

namespace vkr::measure {
namespace {

// Each step is a work and the milliseconds until the next submission.
using Steps = std::vector<std::pair<uint64_t, uint64_t>>;

std::vector<LoggedSubmission> run_of(const Steps& start, const Steps& cycle, int cycles,
                                     uint64_t process = 1) {
  Steps steps = start;
  for (int i = 0; i < cycles; ++i) steps.insert(steps.end(), cycle.begin(), cycle.end());
  std::vector<LoggedSubmission> run;
  uint64_t now_ns = 0;
  for (const auto& [work, pause_ms] : steps) {
    run.push_back({process, work, now_ns});
    now_ns += pause_ms * 1'000'000;
  }
  return run;
}

double running_ms(const std::vector<LoggedSubmission>& run, const Window& window = {}) {
  const RepeatedWork repeated = find_repeated_work(run, window);
  return running_times_ns(repeated, repeated)[0] / 1e6;
}

// The host records for 4 ms, and then waits for the GPU. A run ends before its last wait.
TEST(RunningTime, HasTheRatioOfWholeCyclesWhateverTheirNumber) {
  const auto run = [](uint64_t start_ms, uint64_t wait_ms, int cycles) {
    return find_repeated_work(
        run_of({{9, start_ms}}, {{1, 1}, {2, 1}, {2, 2}, {3, wait_ms}}, cycles), {});
  };
  for (const int cycles : {3, 5, 50}) {
    const auto [original_ns, variant_ns] = running_times_ns(run(700, 6, 5), run(9000, 4, cycles));
    EXPECT_EQ(original_ns, 3 * 10e6);
    EXPECT_EQ(variant_ns, 3 * 8e6);
  }
}

TEST(RunningTime, LeavesOutThePauseBeforeNewWork) {
  Steps first(11, {1, 2});
  first.back().second = 5000;
  EXPECT_EQ(running_ms(run_of(first, {{2, 3}}, 11)), 9 * 2 + 9 * 3);
}

TEST(RunningTime, IsZeroIfNothingRepeats) {
  EXPECT_EQ(running_ms({}), 0);
  EXPECT_EQ(running_ms(run_of({}, {{1, 1}, {2, 1}, {3, 1}}, 1)), 0);
}

TEST(RunningTime, KeepsProcessesApart) {
  std::vector<LoggedSubmission> both = run_of({}, {{1, 2}}, 12, 1);
  for (const LoggedSubmission& one : run_of({}, {{1, 3}}, 12, 2)) both.push_back(one);
  std::ranges::stable_sort(both, {}, &LoggedSubmission::host_ns);
  EXPECT_EQ(running_ms(both), 10 * 2 + 10 * 3);
}

TEST(RunningTime, CountsOnlyTheWindow) {
  const std::vector<LoggedSubmission> run = run_of({}, {{1, 1000}}, 11);
  EXPECT_EQ(running_ms(run, {.skip_s = 4}), 6000);
  EXPECT_EQ(running_ms(run, {.skip_first = 3}), 7000);
  EXPECT_EQ(running_ms(run, {.last_s = 2}), 2000);
}

}  // namespace
}  // namespace vkr::measure
