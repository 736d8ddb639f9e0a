#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "replay/search/sources/search.h"
#include "replay/search/sources/space.h"
#include "replay/source/line_diff.h"
#include "replay/timing/paired_timing.h"

namespace vkr::measure {
namespace {

// Skewed noise with outliers, on a clock that drifts.
PairedTiming simulate(double ratio, double noise, std::mt19937& random,
                      const PairedTimingRules& rules = {}) {
  std::normal_distribution<double> normal(0, noise);
  const auto sample = [&](double time) {
    return time * std::exp(normal(random)) * (random() % 20 == 0 ? 3 : 1);
  };
  PairedTiming timing(rules);
  for (int round = 0; round < 1000 && !timing.try_to_decide(); ++round)
    timing.add(sample(1000 + round), sample(ratio * (1000 + round)));
  timing.finish();
  return timing;
}

int count(SpeedVerdict pace, int runs, double ratio, double noise,
          const PairedTimingRules& rules = {}) {
  std::mt19937 random(1);
  int found = 0;
  for (int run = 0; run < runs; ++run)
    found += simulate(ratio, noise, random, rules).verdict() == pace ? 1 : 0;
  return found;
}

TEST(Duels, StoppingEarlyDoesNotInflateFalseCalls) {
  // With almost no threshold, only the confidence intervals keep noise from giving a verdict.
  const PairedTimingRules bare{.threshold = 1e-9};
  EXPECT_LE(count(SpeedVerdict::kFaster, 1000, 1, 0.1, bare) +
                count(SpeedVerdict::kSlower, 1000, 1, 0.1, bare),
            20);
}

TEST(Duels, FindTwoPercent) {
  EXPECT_GE(count(SpeedVerdict::kSlower, 100, 1.02, 0.02), 98);
  EXPECT_GE(count(SpeedVerdict::kFaster, 100, 0.98, 0.02), 98);
}

TEST(Duels, CallASteadyHalfPercentTheSame) {
  EXPECT_EQ(count(SpeedVerdict::kSame, 100, 1.005, 0.002), 100);
}

TEST(Duels, StopSoonWhenClearAndStayUnsureWhenNot) {
  std::mt19937 random(1);
  EXPECT_LE(simulate(2, 0.02, random).rounds(), 36U);
  EXPECT_EQ(simulate(1, 0.5, random).verdict(), SpeedVerdict::kUnsure);
}

TEST(Duels, GoOnUntilTheSideOfALimitIsKnown) {
  std::mt19937 random(1);
  const PairedTiming timing = simulate(1.21, 0.02, random, {.limit = 1.2});
  EXPECT_GT(timing.interval()->low, 1.2);
}

TEST(Searches, FindTheBottomOfALargeBowlWithinTheirBudget) {
  Search search(
      {64, 64, 64}, [](const Point& point) { return point[0] % 7 != 0; }, 400);
  std::set<Point> tried;
  double best = 1e9;
  for (auto batch = search.next(12); !batch.empty(); batch = search.next(12))
    for (const Point& point : batch) {
      EXPECT_TRUE(tried.insert(point).second && point[0] % 7 != 0);
      const double score = std::hypot(point[0] - 40.0, point[1] - 9.0, point[2] - 61.0);
      search.record(point, score);
      best = std::min(best, score);
    }
  EXPECT_EQ(tried.size(), 400U);
  EXPECT_EQ(best, 0);
}

TEST(Values, AreListsAndRanges) {
  using List = std::vector<std::string>;
  EXPECT_EQ(expand_values("1, 8..32:*2,-2..4:3,vec4"),
            (List{"1", "8", "16", "32", "-2", "4", "vec4"}));
}

TEST(LineDiffs, AreShortestAndRebuildBothSides) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> sides[2];
    for (auto& side : sides)
      for (size_t n = random() % 12; n > 0; --n)
        side.emplace_back(1, static_cast<char>('a' + random() % 3));
    std::vector<std::string> rebuilt[2];
    size_t kept = 0;
    for (const DiffLine& line : diff_lines(sides[0], sides[1])) {
      if (line.mark != '+') rebuilt[0].push_back(sides[0].at(line.before));
      if (line.mark != '-')
        rebuilt[1].push_back(line.mark == ' ' ? sides[0].at(line.before) : sides[1].at(line.after));
      kept += line.mark == ' ' ? 1 : 0;
    }
    size_t longest[13][13] = {};
    for (size_t a = 0; a < sides[0].size(); ++a)
      for (size_t b = 0; b < sides[1].size(); ++b)
        longest[a + 1][b + 1] = sides[0][a] == sides[1][b]
                                    ? longest[a][b] + 1
                                    : std::max(longest[a][b + 1], longest[a + 1][b]);
    ASSERT_TRUE(rebuilt[0] == sides[0] && rebuilt[1] == sides[1]);
    ASSERT_EQ(kept, longest[sides[0].size()][sides[1].size()]);
  }
}

}  // namespace
}  // namespace vkr::measure
