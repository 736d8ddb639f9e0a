#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "replay/model/differences.h"
#include "replay/timing/samples.h"

namespace vkr::measure {
namespace {

TEST(MedianIntervals, MatchTheTables) {
  std::vector<double> samples(20);
  std::iota(samples.begin(), samples.end(), 1);
  EXPECT_EQ(median_interval(samples, 0.05)->low, 6);
  EXPECT_EQ(median_interval(samples, 0.05)->high, 15);
  EXPECT_FALSE(median_interval(std::span(samples).first(5), 0.05));
  EXPECT_TRUE(median_interval(std::span(samples).first(6), 0.05));
}

TEST(MedianIntervals, HoldForManySamples) {
  std::vector<double> samples(10000);
  std::iota(samples.begin(), samples.end(), 1);
  EXPECT_NEAR(median_interval(samples, 0.05)->low, 4902, 1);
}

TEST(Settling, WaitsForNoiseAndDriftToPass) {
  Batches steady;
  Batches drifting;
  Batches noisy;
  for (int i = 0; i < 12; ++i) {
    steady.push_back({1000.0 + i % 2, 1000, 5000});
    drifting.push_back({1000.0 + i});
    noisy.push_back({1000.0 + 50 * (i % 3)});
  }
  EXPECT_TRUE(has_settled(steady));
  EXPECT_FALSE(has_settled(drifting));
  EXPECT_FALSE(has_settled(noisy));
  EXPECT_FALSE(has_settled({steady.begin(), steady.begin() + 3}));
}

TEST(Summaries, DoNotTakeSamplesOfOneSubmissionAsIndependent) {
  Batches batches;
  for (int i = 0; i < 9; ++i) batches.emplace_back(500, 100.0 + i);
  EXPECT_EQ(summarize(batches).median, 104);
  EXPECT_EQ(summarize(batches).interval->low, 101);
}

TEST(DifferingBytes, AreFoundAcrossBlocks) {
  Bytes changed(10000, 1);
  changed[0] = changed[4095] = changed[4096] = changed[9999] = 2;
  EXPECT_EQ(bytes_other_than(changed, 1).ranges(),
            (std::vector<Range>{{0, 1}, {4095, 4097}, {9999, 10000}}));
}

template <typename T>
Difference compare(Scalar type, const std::vector<T>& expected, const std::vector<T>& actual,
                   const Tolerance& tolerance) {
  const size_t size = expected.size() * sizeof(T);
  DifferenceCounter tally(type, tolerance);
  tally.add(bytes_at(expected.data(), size), bytes_at(actual.data(), size), 0, RangeSet({0, size}));
  return tally.finish();
}

bool tolerated(float expected, float actual, const Tolerance& tolerance) {
  return compare<float>(Scalar::kF32, {expected}, {actual}, tolerance).tolerated;
}

TEST(Tolerances, AreBitExactUnlessGiven) {
  EXPECT_FALSE(tolerated(0.0F, -0.0F, {}));
  EXPECT_TRUE(tolerated(0.0F, -0.0F, {.ulps = 0}));
  EXPECT_TRUE(tolerated(NAN, NAN, {}));
}

TEST(Tolerances, HoldAtTheirEdges) {
  EXPECT_TRUE(tolerated(8, 8.5F, {.absolute = 0.5}));
  EXPECT_FALSE(tolerated(8, 8.5F, {.absolute = 0.49}));
  EXPECT_TRUE(tolerated(8, 8.5F, {.absolute = 0.25, .relative = 1.0 / 32}));
  EXPECT_FALSE(tolerated(0, 1e-30F, {.relative = 1}));
  EXPECT_TRUE(tolerated(-0x1p-149F, 0x1p-149F, {.ulps = 2}));
  EXPECT_FALSE(tolerated(-0x1p-149F, 0x1p-149F, {.ulps = 1}));
}

TEST(Tolerances, NeverPassANewNanOrInfinity) {
  const Tolerance loose{1e38, 1e38, UINT64_MAX, 1e38};
  EXPECT_FALSE(tolerated(1, NAN, loose));
  EXPECT_FALSE(tolerated(0x1.fffffep127F, INFINITY, loose));
  EXPECT_FALSE(tolerated(NAN, 1, loose));
  EXPECT_FALSE(tolerated(INFINITY, -INFINITY, loose));
  EXPECT_FALSE(tolerated(1, NAN, {.nmse = 1e38}));
  EXPECT_TRUE(tolerated(NAN, -NAN, loose));
}

TEST(Tolerances, NmseIsOverTheWholeBinding) {
  const Difference difference = compare<float>(Scalar::kF32, {3, 4}, {3, 5}, {.nmse = 0.04});
  EXPECT_DOUBLE_EQ(difference.nmse, 1.0 / 25);
  EXPECT_TRUE(difference.tolerated);
  EXPECT_FALSE(compare<float>(Scalar::kF32, {3, 4}, {3, 5}, {.nmse = 0.039}).tolerated);
  EXPECT_FALSE(
      compare<float>(Scalar::kF32, {3, 4}, {3, 5}, {.absolute = 0.5, .nmse = 1}).tolerated);
  EXPECT_FALSE(tolerated(0, 1e-30F, {.nmse = 1e30}));
}

TEST(Tolerances, GoByElementType) {
  EXPECT_EQ(compare<uint16_t>(Scalar::kF16, {0x3C00}, {0x3C01}, {}).max_absolute, 0x1p-10);
  EXPECT_EQ(compare<uint16_t>(Scalar::kBF16, {0x3F80}, {0x3F81}, {}).max_absolute, 0x1p-7);
  EXPECT_EQ(compare<double>(Scalar::kF64, {1}, {1 + 0x1p-52}, {}).max_ulps, 1U);
  EXPECT_EQ(compare<int8_t>(Scalar::kI8, {-1}, {1}, {}).max_absolute, 2);
  EXPECT_FALSE(
      compare<uint64_t>(Scalar::kU64, {UINT64_MAX}, {UINT64_MAX - 2}, {.absolute = 1}).tolerated);
  EXPECT_FALSE(compare<uint8_t>(Scalar::kUnknown, {1}, {2}, {.absolute = 5}).tolerated);
}

}  // namespace
}  // namespace vkr::measure
