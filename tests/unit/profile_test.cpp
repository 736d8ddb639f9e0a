#include <gtest/gtest.h>

#include "replay/measure/ranking.h"
#include "replay/measure/reuse.h"

namespace vkr::measure {
namespace {

constexpr uint64_t kMb = 1 << 20;

log::Log log_of(const std::vector<log::Arguments>& dispatches) {
  log::Log log{{{}}, {{}}, dispatches};
  for (uint32_t i = 0; i < dispatches.size(); ++i)
    log.dispatches.push_back({0, i, 0, 0, log::kTimed, 1.0 * i, 0, 10.0 + i});
  return log;
}

TEST(Ranking, SplitsByPushConstantsOnlyWhereTheyAreFew) {
  for (const auto& [kinds, rows] : {std::pair(3, 3), std::pair(20, 1)}) {
    std::vector<log::Arguments> dispatches;
    for (int i = 0; i < 60; ++i) dispatches.push_back({{static_cast<uint8_t>(i % kinds)}});
    EXPECT_EQ(rank(log_of(dispatches), {}, {.few_pushes = true}).size(), rows);
  }
}

TEST(Ranking, CountsAnUntimedDispatchWithTheMeanAndNeverTakesItAsTypical) {
  log::Log log = log_of({{}, {}, {}, {}});
  log.dispatches[2].flags = 0;
  const Row row = rank(log, {}, {})[0];
  EXPECT_DOUBLE_EQ(row.total_ns, (10 + 11 + 13) / 3.0 * 4);
  EXPECT_EQ(row.typical, 3);
}

TEST(Ranking, SeesARunSpeedUpAndNotOneSlowStart) {
  for (const auto& [slow, expected] : {std::pair(1U, 1.0), std::pair(20U, 3.0)}) {
    log::Log log = log_of(std::vector<log::Arguments>(40));
    for (size_t i = 0; i < log.dispatches.size(); ++i)
      log.dispatches[i].time_ns = i < slow ? 300 : 100;
    EXPECT_DOUBLE_EQ(speed_up(log, rank(log, {}, {})), expected);
  }
}

TEST(CacheHistory, TakesAnOutputBoundToTheRestOfItsBufferAtItsTrueSize) {
  const log::BoundRange weights{1, 0, 8 * kMb, 0};
  const log::Log log =
      log_of({{{}, {{2, 0, 500 * kMb, 0, 0, 1, 1}}}, {{}, {weights, {2, 0, 4 * kMb, 1}}}});
  const CacheHistory expected{{{1, 4 * kMb, true}}, {{std::nullopt, kEvictingBytes}}};
  EXPECT_EQ(cache_history(log, 1, {{.region = 0}, {.binding = 1, .region = 1}}), expected);
}

TEST(CacheSteps, AreNoneForADispatchThatFollowsItself) {
  EXPECT_TRUE(plan_cache_steps({{{0, 8 * kMb}, {1, kMb, true}}}, 64 * kMb).empty());
}

TEST(CacheSteps, EndWithTheLatestAndStopAtTheCachesSize) {
  const std::vector<CacheStep> expected{
      {{std::nullopt, 48 * kMb}}, {{1, 16 * kMb, true}, 0}, {{1, 16 * kMb, true}, 16 * kMb}};
  EXPECT_EQ(
      plan_cache_steps({{{1, 32 * kMb, true}}, {{std::nullopt, 256 * kMb}}, {{0, kMb}}}, 70 * kMb),
      expected);
}

}  // namespace
}  // namespace vkr::measure
