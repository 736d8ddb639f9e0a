#include <gtest/gtest.h>

#include "common/format/hit_counts.h"
#include "common/os/signals.h"
#include "replay/report/changes_markdown.h"
#include "replay/search/optimize/next_step.h"
#include "replay/search/optimize/schedule.h"
#include "replay/search/optimize/size_bands.h"

namespace vkr {
namespace {

class SizeBands : public testing::Test {
 protected:
  // A model's layers, which multiply by each of these matrices. The push constants are the rows,
  // the tokens, their product, and three that never change.
  void request(uint32_t tokens, const Words& matrices, int layers = 8) {
    for (int layer = 0; layer < layers; ++layer)
      for (const uint32_t rows : matrices) {
        const auto known = numbers_.try_emplace({rows, tokens}, numbers_.size()).first;
        const Words pushed{rows, tokens, rows * tokens, 1, 2, 3};
        const ByteView bytes = bytes_of(pushed);
        TimedClass& one = classes_[known->second];
        one.dispatches = {{{}, {rows / 64, (tokens + 31) / 32, 1}},
                          {bytes.begin(), bytes.end()},
                          Bytes(bytes.size(), 0xFF)};
        ++one.count;
        one.total_ns += 1.0 * rows * ((tokens + 31) & ~31U);
        order_.push_back(known->second);
      }
  }

  SizeBand band_of(uint32_t rows, uint32_t tokens) const {
    for (const SizeBand& band : find_size_bands(classes_, order_))
      if (std::ranges::count(band.classes, numbers_.at({rows, tokens})) > 0) return band;
    return {};
  }

  std::map<std::pair<uint32_t, uint32_t>, uint32_t> numbers_;
  std::map<uint32_t, TimedClass> classes_;
  Words order_;
};

TEST_F(SizeBands, JoinTheLengthsOfOneMatrixAndKeepMatricesApart) {
  for (int repeat = 0; repeat < 3; ++repeat)
    for (const uint32_t tokens : {300, 512, 400}) request(tokens, {1024, 1088, 1088});
  const SizeBand band = band_of(1024, 300);
  EXPECT_EQ(band.classes,
            (Words{numbers_.at({1024, 512}), numbers_.at({1024, 400}), numbers_.at({1024, 300})}));
  EXPECT_EQ(band.seen.least, 16U * 10);
  EXPECT_EQ(band.seen.greatest, 16U * 16);
  EXPECT_EQ(band.growing_axis, 1U);
  EXPECT_EQ(to_hex(band.family_mask), "ffffffff0000000000000000ffffffffffffffffffffffff");
  EXPECT_EQ(find_size_bands(classes_, order_).size(), 2U);
}

TEST_F(SizeBands, DivideAFamilyWhoseSizesAreFarApart) {
  for (const uint32_t tokens : {20, 30, 512}) request(tokens, {1024});
  EXPECT_EQ(band_of(1024, 20).classes.size(), 2U);
  const SizeBand large = band_of(1024, 512);
  EXPECT_EQ(large.classes.size(), 1U);
  EXPECT_EQ(std::ranges::count(large.band_mask, 0), 0);
  EXPECT_EQ(std::ranges::count(large.family_mask, 0), 8);
}

TEST_F(SizeBands, TakeNoPushConstantAsFixedFromASingleLength) {
  request(512, {1024, 2048});
  EXPECT_FALSE(band_of(1024, 512).has_other_sizes);
  EXPECT_TRUE(band_of(1024, 512).family_mask.empty());
}

class Schedules : public testing::Test {
 protected:
  Schedule with_limit(double limit_s) {
    return {limit_s, 1, [this] { return now_s_; }};
  }
  double now_s_ = 0;
};

TEST_F(Schedules, EndWithinTenPercentOrTenSeconds) {
  EXPECT_DOUBLE_EQ(with_limit(20).most_s(Schedule::kConfirmation), 29);
  EXPECT_DOUBLE_EQ(with_limit(300).most_s(Schedule::kConfirmation), 329);
}

TEST_F(Schedules, KeepTimeForEachRunOfTheApplicationThatIsNeeded) {
  Schedule schedule = with_limit(60);
  now_s_ = 12;
  ASSERT_TRUE(schedule.reserve({0, 4}, true));
  EXPECT_GE(schedule.most_s(Schedule::kFinalists), (69 - now_s_) / 2);
  now_s_ += schedule.most_s(Schedule::kFinalists);
  for (const auto& [stage, runs] : {std::pair{Schedule::kOtherDispatches, 1},
                                    {Schedule::kChoice, 1},
                                    {Schedule::kConfirmation, 2}}) {
    EXPECT_GT(schedule.most_s(stage), 4 * runs);
    now_s_ += schedule.most_s(stage);
  }
  EXPECT_NEAR(now_s_, 69, 1e-9);
}

TEST_F(Schedules, TakeTheTimeForCompilingFromTheSearch) {
  Schedule schedule = with_limit(100);
  ASSERT_TRUE(schedule.reserve({0, 1}, true));
  const double search_s = schedule.planned_s(Schedule::kSearch);
  const double choice_s = schedule.reserved_s(Schedule::kChoice);
  schedule.reserve_for_compiling(500);
  EXPECT_NEAR(schedule.planned_s(Schedule::kSearch), search_s - 20, 1e-9);
  schedule.reserve_for_compiling(8);
  EXPECT_NEAR(schedule.reserved_s(Schedule::kChoice), choice_s + 8, 1e-9);
}

TEST_F(Schedules, NameALimitThatIsEnoughForASlowApplication) {
  const RunCost cost{20, 10};
  Schedule too_short = with_limit(120);
  now_s_ = 90;
  EXPECT_FALSE(too_short.reserve(cost, false));
  EXPECT_TRUE(with_limit(Schedule::sufficient_limit_s(cost)).reserve(cost, false));
}

// One step has been taken, of which half was the batch.
SearchProgress after_one_step(double share, double step_s, bool has_finalist = false) {
  return {.times = {.steps = 1, .spent_s = step_s / 2, .first_batch_s = 1, .first_step_s = step_s},
          .share = share,
          .has_finalist = has_finalist};
}

TEST(NextSteps, GoToANewTargetThenToBorrowedConstantsThenToTheGreatestGain) {
  std::vector all{after_one_step(0.5, 8), after_one_step(0.3, 2), after_one_step(0.1, 2),
                  SearchProgress{.share = 0.05}};
  all[2].borrows_next = true;
  for (const size_t expected : {3, 2, 1, 0}) {
    EXPECT_EQ(NextStep(all, 10, 100).best(), expected);
    all[expected].can_step = false;
  }
  EXPECT_EQ(NextStep(all, 10, 100).best(), std::nullopt);
}

TEST(NextSteps, LeaveAFinalistItsTimeIfFirstStepsAreSlow) {
  std::vector all{after_one_step(0.4, 4, true), after_one_step(0.3, 16),
                  SearchProgress{.share = 0.2}};
  EXPECT_TRUE(NextStep(all, 20, 16).allows(2));
  EXPECT_FALSE(NextStep(all, 20, 14).allows(2));
  all[0].has_finalist = false;
  EXPECT_TRUE(NextStep(all, 20, 1).allows(2));
}

TEST(NextSteps, ReserveLessForChecksThatWillOverlap) {
  // Each check is expected to take 5 s.
  std::vector all(4, after_one_step(0.2, 4, true));
  EXPECT_FALSE(NextStep(all, 100, 21).allows(1));
  EXPECT_TRUE(NextStep(all, 100, 22).allows(1));
  // If four steps have run at a time, one check's time is enough for all.
  all.push_back(after_one_step(0.1, 800));
  EXPECT_TRUE(NextStep(all, 100, 7).allows(1));
  EXPECT_FALSE(NextStep(all, 100, 6).allows(1));
}

TEST(NextSteps, GiveTheCostliestTargetTwoStepsWhateverTheTime) {
  std::vector all{after_one_step(0.5, 4), SearchProgress{.share = 0.4}};
  EXPECT_EQ(NextStep(all, 10, -1).best(), 0U);
  all[0].times.steps = 2;
  EXPECT_EQ(NextStep(all, 10, -1).best(), std::nullopt);
}

TEST(TimeLimits, InterruptOnlyTheirOwnWork) {
  const auto wait = [] {
    for (;;) os::throw_if_interrupted();
  };
  EXPECT_TRUE(os::finish_within(1000, [&] { EXPECT_FALSE(os::finish_within(0.01, wait)); }));
  EXPECT_TRUE(os::finish_within(1000, os::throw_if_interrupted));
  EXPECT_FALSE(os::finish_within(0.01, [&] {
    os::finish_within(1000, wait);
    os::throw_if_interrupted();
  }));
  EXPECT_THROW(os::finish_within(1000, [] { throw Error::could_not("no"); }), Error);
}

TEST(HitCountsFile, IsSharedByThoseWhoOpenIt) {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "hits";
  HitCounts::create_file(file, 1000);
  HitCounts layer(file);
  for (size_t i = 0; i < 1000; ++i) layer.hits("abc", i) += i;
  HitCounts program(file);
  for (size_t i = 0; i < 1000; ++i) EXPECT_EQ(program.hits("abc", i), i);
  EXPECT_EQ(program.pipelines("abc"), 0U);
}

TEST(ChangesMarkdown, ShowsWhereTheSameChangeLoses) {
  ShapeChange change{{"", "matmul", "0123456789abcdef", {8, 4, 1}}};
  change.settings = {{"BM", 1, "64", "128"}};
  change.rule.basis = Basis::kDescribed;
  change.on_pipeline = {{{8, 4, 1}, "N=512", 0.6, 0.8}, {{8, 1, 1}, "N=40", 0.2, 1.27}};
  const std::string text = report::changes_markdown({.changes = {change}});
  EXPECT_NE(text.find("| matmul | BM 128 | 0.917 | mixed: takes 27% longer on 8,1,1 groups"),
            std::string::npos)
      << text;
}

}  // namespace
}  // namespace vkr
