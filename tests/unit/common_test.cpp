#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "common/base/error.h"
#include "common/base/range_set.h"
#include "common/base/scalar.h"
#include "common/format/selector.h"
#include "common/vulkan/timestamps.h"

namespace vkr {
namespace {

using Bits = std::bitset<128>;

Bits bits_in(const RangeSet& set) {
  Bits bits;
  uint64_t last_end = 0;
  for (const Range& range : set) {
    EXPECT_TRUE(range.begin < range.end && (last_end == 0 || range.begin > last_end));
    for (uint64_t i = range.begin; i < range.end; ++i) bits.set(i);
    last_end = range.end;
  }
  return bits;
}

TEST(RangeSets, AgreeWithBitSets) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    RangeSet sets[2];
    Bits bits[2];
    for (int n = 0; n < 16; ++n) {
      const uint64_t begin = random() % 110;
      const Range range{begin, begin + random() % 12};
      sets[n % 2].add(range);
      for (uint64_t i = range.begin; i < range.end; ++i) bits[n % 2].set(i);
    }
    ASSERT_EQ(bits_in(sets[0] | sets[1]), bits[0] | bits[1]);
    ASSERT_EQ(bits_in(sets[0] & sets[1]), bits[0] & bits[1]);
    ASSERT_EQ(bits_in(sets[0] - sets[1]), bits[0] & ~bits[1]);
    ASSERT_EQ(sets[0].size_bytes(), bits[0].count());
    ASSERT_LE(sets[0].coarsened(2).ranges().size(), 2U);
    ASSERT_TRUE((sets[0] - sets[0].coarsened(2)).empty());
  }
}

TEST(Timestamps, SurviveCounterWrap) {
  EXPECT_EQ(elapsed_ns((1ULL << 36) - 2, 3, {36, 2.0}), 10.0);
  EXPECT_EQ(elapsed_ns(UINT64_MAX, 1, {64, 1.0}), 2.0);
}

TEST(Grids, HaveProductsAsFormulasDo) {
  for (const char* text : {"2*128", "2 * 128", "2*2*64,1", "2*128x1"})
    EXPECT_EQ(parse_groups(text), (Groups{256, 1, 1})) << text;
  EXPECT_EQ(parse_groups("3, 2*4"), (Groups{3, 8, 1}));
  for (const char* text : {"*", "2*", "*2", "2**2", "65536*65536"})
    EXPECT_THROW(parse_groups(text), Error) << text;
}

TEST(Grids, AreReadAsPeopleWriteThem) {
  for (const char* text : {"8,2,1", "8, 2, 1", " 8x2x1 ", "8 2 1", "8 x 2", "0x8,2"})
    EXPECT_EQ(parse_groups(text), (Groups{8, 2, 1})) << text;
  for (const char* text : {"", "8,,1", "8,1,", "1,2,3,4", "-1", "1.5", "4294967296"})
    EXPECT_THROW(parse_groups(text), Error) << text;
}

TEST(Selectors, TakeANameThatLooksLikeAGlobLiterally) {
  EXPECT_TRUE(Selector{"blur[2]"}.matches_name("blur[2]"));
  EXPECT_FALSE(Selector{"blur"}.matches_name("blur_x"));
}

TEST(Selectors, MatchThePipelineNameOrAnyLabel) {
  const ShapeKey shape{{"scale", "0123456789abcdef"}, {4, 1, 1}};
  const std::vector<std::string> labels{"frame", "blur pass"};
  EXPECT_TRUE(Selector{"sca*"}.matches(shape, {}));
  EXPECT_TRUE((Selector{"blur*", "0123"}.matches(shape, labels)));
  EXPECT_FALSE(Selector{"blur*"}.matches(shape, {}));
  EXPECT_FALSE((Selector{"scale", "", Groups{2, 1, 1}}.matches(shape, labels)));
}

TEST(Scalars, AreReadByType) {
  EXPECT_EQ(parse_scalar(Scalar::kF32, "1.5f"), 0x3FC00000U);
  EXPECT_EQ(parse_scalar(Scalar::kF32, "2"), 0x40000000U);
  EXPECT_EQ(parse_scalar(Scalar::kF32, "0x3F800000"), 0x3F800000U);
  EXPECT_EQ(parse_scalar(Scalar::kF16, "-0.1"), 0xAE66U);
  EXPECT_EQ(parse_scalar(Scalar::kBF16, "1"), 0x3F80U);
  EXPECT_EQ(parse_scalar(Scalar::kI8, "-128"), 0x80U);
  EXPECT_EQ(parse_scalar(Scalar::kU32, "64u"), 64U);
  EXPECT_EQ(parse_scalar(Scalar::kBool, "True"), 1U);
  EXPECT_THROW(parse_scalar(Scalar::kI8, "128"), Error);
  EXPECT_THROW(parse_scalar(Scalar::kU32, "-1"), Error);
  EXPECT_THROW(parse_scalar(Scalar::kU32, "1.5"), Error);
  EXPECT_THROW(parse_scalar(Scalar::kF16, "1e6"), Error);
  EXPECT_THROW(parse_scalar(Scalar::kF32, "1,5"), Error);
}

TEST(Scalars, EveryHalfSurvivesItsText) {
  for (uint64_t bits = 0; bits <= 0x7C00; ++bits)
    ASSERT_EQ(parse_scalar(Scalar::kF16, scalar_text(Scalar::kF16, bits)), bits);
}

}  // namespace
}  // namespace vkr
