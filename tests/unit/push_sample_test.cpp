#include "replay/application/push_sample.h"

#include <gtest/gtest.h>

namespace vkr {
namespace {

// Two words: an offset that grows, and a flag that is set in one value.
std::vector<Bytes> offsets_with_flag(uint8_t count, uint8_t flagged) {
  std::vector<Bytes> values;
  for (uint8_t i = 0; i < count; ++i) values.push_back({i, 0, 0, 0, i == flagged, 0, 0, 0});
  return values;
}

TEST(PushSample, HasAllOfAFewValues) {
  for (uint8_t count = 0; count <= 16; ++count)
    EXPECT_EQ(sample_push_constants(offsets_with_flag(count, 3), 16).size(), count);
  EXPECT_EQ(sample_push_constants({Bytes()}, 16).size(), 1U);
}

TEST(PushSample, HasTheExtremesAndARareFlagAndIsSpread) {
  for (uint8_t flagged = 0; flagged < 200; ++flagged) {
    const std::set<size_t> sample = sample_push_constants(offsets_with_flag(200, flagged), 16);
    EXPECT_EQ(sample.size(), 16U);
    EXPECT_TRUE(sample.contains(0) && sample.contains(199) && sample.contains(flagged));
    for (size_t start = 0; start < 180; ++start) EXPECT_LT(*sample.lower_bound(start), start + 20);
  }
}

}  // namespace
}  // namespace vkr
