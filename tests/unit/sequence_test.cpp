#include <gtest/gtest.h>

#include "common/format/extents.h"
#include "replay/find/unsynchronized.h"

namespace vkr {
namespace {

TEST(Extents, APartKeepsItsPlaceInTheBlob) {
  const std::vector<Extent> part = moved_part({{{100, 200}, "a"}}, {120, 150}, 0);
  ASSERT_EQ(part.size(), 1U);
  EXPECT_EQ(part[0].range, (Range{0, 30}));
  EXPECT_EQ(std::pair(part[0].blob_offset, part[0].blob_bytes), std::pair(20UL, 100UL));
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

constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kShaderWrite = VK_ACCESS_SHADER_WRITE_BIT;
constexpr VkAccessFlags kShaderRead = VK_ACCESS_SHADER_READ_BIT;

QueueCommand barrier(VkPipelineStageFlags from, VkAccessFlags written, VkPipelineStageFlags to,
                     VkAccessFlags read, std::optional<Place> limit = {}) {
  return {QueueCommand::kBarrier, from, written, to, read, {}, limit};
}

// One dispatch reads 10 bytes and writes 100 others. Returns how many of them the commands leave
// without protection.
uint64_t unprotected_after(const std::vector<QueueCommand>& commands) {
  UnsynchronizedAccesses accesses;
  accesses.add_dispatch(0, {{1, RangeSet({200, 210})}}, {{1, RangeSet({0, 100})}});
  for (const QueueCommand& command : commands) accesses.apply(command, 1);
  uint64_t size_bytes = 0;
  for (const EarlierAccess& access : accesses.all()) size_bytes += access.bytes.at(1).size_bytes();
  return size_bytes;
}

TEST(Hazards, ABarrierProtectsOnlyWhatItsMasksAndItsRangeName) {
  EXPECT_EQ(unprotected_after({barrier(kCompute, kShaderWrite, kCompute, kShaderRead)}), 0U);
  EXPECT_EQ(unprotected_after({barrier(kCompute, 0, kCompute, 0)}), 100U);
  EXPECT_EQ(unprotected_after({barrier(kTransfer, kShaderWrite, kCompute, kShaderRead)}), 110U);
  EXPECT_EQ(unprotected_after(
                {barrier(kCompute, kShaderWrite, kCompute, kShaderRead, Place{1, {0, 60}})}),
            40U);
}

TEST(Hazards, BarriersFormAChainOnlyInTheirOrder) {
  const QueueCommand first = barrier(kCompute, kShaderWrite, kTransfer, 0);
  const QueueCommand second = barrier(kTransfer, 0, kCompute, kShaderRead);
  EXPECT_EQ(unprotected_after({first, second}), 0U);
  EXPECT_EQ(unprotected_after({second, first}), 110U);
}

TEST(Hazards, ASubmissionProtectsOnlyAfterAWait) {
  EXPECT_EQ(unprotected_after({{QueueCommand::kSubmission}}), 110U);
  EXPECT_EQ(unprotected_after({{QueueCommand::kWait}}), 0U);
}

TEST(Hazards, OnlyAWaitProtectsAgainstAnotherQueue) {
  const QueueCommand write{.kind = QueueCommand::kOtherQueue, .to = Place{1, {300, 307}}};
  EXPECT_EQ(unprotected_after({write, barrier(~0U, ~0U, ~0U, ~0U)}), 7U);
  EXPECT_EQ(unprotected_after({write, {QueueCommand::kWait}}), 0U);
}

TEST(Hazards, OldAccessesAreMergedAndABarrierStillProtectsThem) {
  UnsynchronizedAccesses accesses;
  for (uint64_t serial = 0; serial < 4; ++serial)
    accesses.add_dispatch(serial, {}, {{1, RangeSet({8 * serial, 8 * serial + 4})}});
  accesses.merge_before(3);
  ASSERT_EQ(accesses.all().size(), 2U);
  EXPECT_EQ(accesses.all()[0].doubt, EarlierAccess::kLongAgo);
  EXPECT_EQ(accesses.all()[0].bytes.at(1).size_bytes(), 12U);
  EXPECT_TRUE(accesses.all()[1].can_be_replayed());
  accesses.apply(barrier(kCompute, kShaderWrite, kCompute, kShaderRead), 4);
  EXPECT_TRUE(accesses.all().empty());
}

}  // namespace
}  // namespace vkr
