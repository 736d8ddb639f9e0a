// Properties of the tolerance rules, on seeded random outputs.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "replay/model/differences.h"
#include "replay/model/unordered.h"

namespace vkr::measure {
namespace {

using Floats = std::vector<float>;

ByteView bytes_of_floats(const Floats& values) {
  return bytes_at(values.data(), 4 * values.size());
}

Difference difference_of(const Floats& expected, const Floats& actual, const Tolerance& tolerance) {
  DifferenceCounter counter(Scalar::kF32, tolerance);
  counter.add(bytes_of_floats(expected), bytes_of_floats(actual), 0,
              RangeSet({0, 4 * expected.size()}));
  return counter.finish();
}

bool within_nmse(const Floats& expected, const Floats& actual, double nmse = 1e-7) {
  return difference_of(expected, actual, {.nmse = nmse}).tolerated;
}

Floats normal_values(size_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Floats values(count);
  for (float& value : values) value = normal(random);
  return values;
}

TEST(ToleranceProperties, ALargerErrorNeverPassesWhereASmallerOneFails) {
  const Tolerance rules[] = {{},
                             {.absolute = 1e-3},
                             {.relative = 1e-3},
                             {.ulps = 1000},
                             {.nmse = 1e-7},
                             {.nmse = 5e-4},
                             {.absolute = 1e-4, .relative = 1e-3, .ulps = 100},
                             {.relative = 1e-2, .nmse = 1e-7}};
  const float scales[] = {0, 1e-20F, 1e-3F, 1, 1, 100, 1e9F, 1e37F};
  std::mt19937 random(1);
  for (const Tolerance& rule : rules)
    for (uint32_t trial = 0; trial < 40; ++trial) {
      Floats expected = normal_values(1 + random() % 300, trial);
      const float other_scale = scales[random() % 8];
      const size_t run = 1 + random() % 100;
      for (size_t i = 0; i < expected.size(); ++i)
        if (i / run % 2 == 1) expected[i] = other_scale * (trial % 2 == 0 ? 1 : expected[i]);
      // Each step moves some elements further away, each in its own direction.
      Floats actual = expected;
      bool has_failed = false;
      for (float step = 1e-8F; step < 1; step *= 3) {
        for (size_t i = 0; i < actual.size(); ++i)
          if (random() % 4 == 0)
            actual[i] += (i % 3 == 0 ? -step : step) * (std::abs(expected[i]) + 1e-25F);
        const bool passes = difference_of(expected, actual, rule).tolerated;
        ASSERT_FALSE(has_failed && passes) << "trial " << trial << ", step " << step;
        has_failed = !passes;
      }
    }
}

TEST(ToleranceProperties, NoSentinelHidesAnError) {
  const std::function<bool(size_t)> layouts[] = {
      [](size_t i) { return i == 700; },   [](size_t i) { return i % 128 == 0; },
      [](size_t i) { return i % 2 == 0; }, [](size_t i) { return i % 100 != 0; },
      [](size_t i) { return i >= 10; },    [](size_t i) { return i != 500; }};
  for (const float sentinel : {-1.7e38F, 1e30F, -1e9F, -65504.0F, -1e4F})
    for (const auto& is_sentinel : layouts) {
      Floats expected = normal_values(1024, 2);
      Floats wrong = expected;
      Floats rounded = expected;
      for (size_t i = 0; i < expected.size(); ++i) {
        wrong[i] *= 1.01F;
        rounded[i] = std::nextafter(rounded[i], 0.0F);
        if (is_sentinel(i)) expected[i] = wrong[i] = rounded[i] = sentinel;
      }
      EXPECT_FALSE(within_nmse(expected, wrong)) << sentinel << " " << &is_sentinel - layouts;
      EXPECT_TRUE(within_nmse(expected, rounded)) << sentinel;
    }
}

TEST(ToleranceProperties, SentinelsOfSeveralMagnitudesHideNeitherDataNorEachOther) {
  const float sentinels[] = {-1.7e38F, 1e30F, 1e20F, -1e9F};
  Floats expected = normal_values(1000, 3);
  for (size_t i = 0; i < expected.size(); ++i)
    if (i % 5 < 4) expected[i] = sentinels[i % 5] * (1 + 0.01F * expected[i]);
  for (size_t kind = 0; kind < 5; ++kind) {
    Floats actual = expected;
    actual[500 + kind] *= 0.5F;
    EXPECT_FALSE(within_nmse(expected, actual)) << kind;
  }
  EXPECT_FALSE(within_nmse({0, 0, -1.7e38F}, {0, 1, -1.7e38F}));
}

TEST(ToleranceProperties, LargeValuesHideNoErrorInSmallOnes) {
  for (const float loudness : {1e3F, 1e4F, 1e8F})
    for (const size_t run : {1, 4, 256}) {
      Floats expected = normal_values(2048, 4);
      Floats actual = expected;
      for (size_t i = 0; i < expected.size(); ++i)
        if (i / run % 4 == 1)
          actual[i] *= 1.2F;
        else
          actual[i] = expected[i] *= loudness;
      const Difference difference = difference_of(expected, actual, {.nmse = 1e-7});
      EXPECT_LT(difference.nmse, 1e-7);
      EXPECT_FALSE(difference.tolerated) << loudness << " " << run;
    }
}

// Rounds to the 11 significant bits of a 16-bit float.
float as_half(float value) {
  int exponent = 0;
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(fraction * 2048), exponent - 11);
}

TEST(ToleranceProperties, SumsInAnotherOrderPass) {
  constexpr size_t kTerms = 32;
  constexpr size_t kSums = 8192;
  for (const bool half : {false, true})
    for (const bool relu : {false, true}) {
      Floats terms = normal_values(kSums * kTerms, 5);
      Floats forwards(kSums);
      Floats backwards(kSums);
      for (size_t i = 0; i < kSums; ++i) {
        float* row = &terms[i * kTerms];
        if (i % 97 == 0) row[3] *= 100;
        // These sums cancel, so only their rounding errors are left.
        if (!half && i % 8 == 1)
          for (size_t k = 0; k < kTerms / 2; ++k) row[kTerms / 2 + k] = -row[k];
        for (size_t k = 0; k < kTerms; ++k) {
          forwards[i] += row[k];
          backwards[i] += row[kTerms - 1 - k];
          if (half) forwards[i] = as_half(forwards[i]);
          if (half) backwards[i] = as_half(backwards[i]);
        }
        if (relu) forwards[i] = std::max(forwards[i], 0.0F);
        if (relu) backwards[i] = std::max(backwards[i], 0.0F);
      }
      EXPECT_TRUE(within_nmse(forwards, backwards, half ? 5e-6 : 1e-12)) << half << relu;
    }
}

TEST(UnorderedLists, PairEqualElementsAndKeepTheirValuesTogether) {
  const Floats expected{1, 10, 2, 20, 1, 30};
  const auto reordered = [&](const Floats& actual, size_t element_bytes) {
    return std::ranges::equal(in_expected_order(bytes_of_floats(expected), bytes_of_floats(actual),
                                                element_bytes, Scalar::kF32, false),
                              bytes_of_floats(expected));
  };
  EXPECT_TRUE(reordered({1, 30, 1, 10, 2, 20}, 8));
  EXPECT_FALSE(reordered({1, 20, 1, 10, 2, 30}, 8));
  EXPECT_TRUE(reordered({1, 20, 1, 10, 2, 30}, 4));
  EXPECT_FALSE(reordered({1, 10, 2, 20, 2, 30}, 4));
}

TEST(UnorderedLists, PairElementsThatRoundingHasSortedDifferently) {
  const Floats expected{1, 10, 1.0000001F, 20};
  const Floats actual{1, 20, 1.0000001F, 10};
  EXPECT_TRUE(std::ranges::equal(
      in_expected_order(bytes_of_floats(expected), bytes_of_floats(actual), 8, Scalar::kF32, true),
      bytes_of_floats({1.0000001F, 10, 1, 20})));
}

}  // namespace
}  // namespace vkr::measure
