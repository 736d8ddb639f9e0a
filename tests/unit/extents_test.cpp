#include "common/format/extents.h"

#include <gtest/gtest.h>

namespace vkr {
namespace {

TEST(Extents, APartKeepsItsPlaceInTheBlob) {
  const std::vector<Extent> part = moved_part({{{100, 200}, "a"}}, {120, 150}, 0);
  ASSERT_EQ(part.size(), 1U);
  EXPECT_EQ(part[0].range, (Range{0, 30}));
  EXPECT_EQ(std::pair(part[0].blob_offset, part[0].blob_bytes),
            std::pair(uint64_t{20}, uint64_t{100}));
  EXPECT_EQ(part_of(part, RangeSet({10, 500})).at(0).blob_offset, 30U);
}

TEST(Extents, AnOverlaySplitsWhatItCovers) {
  std::vector<Extent> extents{{{0, 100}, "a"}};
  overlay(extents, {{{40, 60}, "b"}, {{90, 120}, "c"}});
  std::string blobs;
  for (const Extent& extent : extents) blobs += extent.blob;
  ASSERT_EQ(blobs, "abac");
  EXPECT_EQ(extents[2].range, (Range{60, 90}));
  EXPECT_EQ(extents[2].blob_offset, 60U);
}

}  // namespace
}  // namespace vkr
