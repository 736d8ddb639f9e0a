#include <gtest/gtest.h>

#include "replay/timing/ranking.h"
#include "replay/timing/reuse.h"

namespace vkr::measure {
namespace {

constexpr uint64_t kMb = 1 << 20;

template <typename Head>
void add_block(Bytes& file, log::Kind kind, const Head& head, ByteView rest) {
  log::append(file, log::BlockHead{.kind = kind, .size_bytes = sizeof head + rest.size()});
  log::append(file, head);
  file.insert(file.end(), rest.begin(), rest.end());
}

using ChangeEntry = std::function<void(uint32_t, log::Entry&)>;

// Writes a log with one run for each dispatch, the last first, and reads it.
log::Log log_of(const std::vector<log::Arguments>& dispatches, const ChangeEntry& change = {}) {
  Bytes file;
  for (const auto& [kind, text] :
       {std::pair(log::kDevice, log::describe_device(0, {})),
        std::pair(log::kShape, log::describe_shape(0, {{{"", "", {.entry_point = "main"}}}}))})
    add_block(file, kind, text[0], bytes_of(text).subspan(1));
  for (auto i = static_cast<uint32_t>(dispatches.size()); i-- > 0;) {
    Bytes rest = dispatches[i].push_constants;
    for (const log::BoundRange& range : dispatches[i].ranges) log::append(rest, range);
    add_block(file, log::kArguments, log::ArgumentsHead{i, dispatches[i].push_constants.size()},
              rest);
    log::Entry entry{0, log::kTimed, i, 0, 10.0 + i};
    if (change) change(i, entry);
    add_block(file, log::kRun, log::RunHead{i, i * 1'000'000'000ULL},
              bytes_at(&entry, sizeof entry));
  }
  const ScratchFolder scratch;
  write_file(scratch.path() / "log", file);
  return log::read_log(scratch.path() / "log");
}

TEST(ProfileLog, IsReadRightlyWhenItsIndexOutgrowsMemory) {
  constexpr uint32_t kCount = 70'000;
  std::vector<log::Arguments> dispatches(kCount);
  for (uint32_t i = 0; i < kCount; ++i) log::append(dispatches[i].push_constants, i % 50'000);
  const log::Log log = log_of(dispatches);
  for (const uint32_t i : {0U, 1023U, 1024U, 65'535U, 65'536U, kCount - 1}) {
    EXPECT_EQ(log.dispatches[i].time_ns, 10.0 + i);
    EXPECT_EQ(log.arguments[log.dispatches[i].arguments].push_constants,
              dispatches[i].push_constants);
  }
  const Row row = rank(log, {.skip_s = 1000}, {}).at(0);
  EXPECT_EQ(row.members.size(), kCount - 1000);
  EXPECT_EQ(row.push_kinds, 50'000U);
  EXPECT_EQ(row.time.median, 10 + (1000 + kCount - 1) / 2.0);
}

TEST(Ranking, SplitsByPushConstantsOnlyWhereTheyAreFew) {
  for (const auto& [kinds, rows] : {std::pair(3, 3), std::pair(20, 1)}) {
    std::vector<log::Arguments> dispatches;
    for (int i = 0; i < 60; ++i) dispatches.push_back({{static_cast<uint8_t>(i % kinds)}});
    EXPECT_EQ(rank(log_of(dispatches), {}, {.few_pushes = true}).size(), rows);
  }
}

TEST(Ranking, CountsAnUntimedDispatchWithTheMeanAndNeverTakesItAsTypical) {
  const log::Log log = log_of({{}, {}, {}, {}}, [](uint32_t i, log::Entry& entry) {
    if (i == 2) entry.flags = 0;
  });
  const Row row = rank(log, {}, {})[0];
  EXPECT_DOUBLE_EQ(row.total_ns, (10 + 11 + 13) / 3.0 * 4);
  EXPECT_EQ(row.typical, 3);
}

TEST(Ranking, SeesARunSpeedUpAndNotOneSlowStart) {
  for (const auto& [slow, expected] : {std::pair(1U, 1.0), std::pair(20U, 3.0)}) {
    const log::Log log = log_of(
        std::vector<log::Arguments>(40),
        [first = slow](uint32_t i, log::Entry& entry) { entry.time_ns = i < first ? 300 : 100; });
    EXPECT_DOUBLE_EQ(speed_up(rank(log, {}, {})), expected);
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
