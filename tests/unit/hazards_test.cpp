#include <gtest/gtest.h>

#include "replay/find/unsynchronized.h"

namespace vkr {
namespace {

constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kOtherStage = VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
constexpr VkAccessFlags kShaderWrite = VK_ACCESS_SHADER_WRITE_BIT;
constexpr VkAccessFlags kShaderRead = VK_ACCESS_SHADER_READ_BIT;

QueueCommand barrier(VkPipelineStageFlags from, VkAccessFlags written, VkPipelineStageFlags to,
                     VkAccessFlags read, std::optional<Place> limit = {}) {
  return {QueueCommand::kBarrier, from, written, to, read, {}, limit};
}

QueueAccess access_to(QueueAccess::Kind kind, Range range = {0, 100}) { return {kind, {1, range}}; }

// Returns how many of 100 bytes the commands leave without protection between two accesses.
uint64_t unprotected(QueueAccess::Kind earlier, const std::vector<QueueCommand>& commands,
                     QueueAccess::Kind later) {
  UnsynchronizedAccesses accesses;
  accesses.add({access_to(earlier)});
  for (const QueueCommand& command : commands) accesses.apply(command);
  const std::vector<Conflict> conflicts = accesses.add({access_to(later)});
  return conflicts.empty() ? 0 : conflicts[0].bytes.size_bytes();
}

uint64_t unprotected_read(const std::vector<QueueCommand>& commands) {
  return unprotected(QueueAccess::kShaderWrite, commands, QueueAccess::kShaderRead);
}

TEST(Hazards, ABarrierProtectsOnlyWhatItsMasksAndItsRangeName) {
  EXPECT_EQ(unprotected_read({barrier(kCompute, kShaderWrite, kCompute, kShaderRead)}), 0U);
  EXPECT_EQ(unprotected_read({barrier(kCompute, 0, kCompute, 0)}), 100U);
  EXPECT_EQ(unprotected_read({barrier(kTransfer, kShaderWrite, kCompute, kShaderRead)}), 100U);
  EXPECT_EQ(
      unprotected_read({barrier(kCompute, kShaderWrite, kCompute, kShaderRead, Place{1, {0, 60}})}),
      40U);
}

TEST(Hazards, EachKindOfLaterAccessNeedsItsOwnFlag) {
  const QueueCommand for_reads = barrier(kCompute, kShaderWrite, kCompute, kShaderRead);
  for (const auto later : {QueueAccess::kUniformRead, QueueAccess::kGridRead,
                           QueueAccess::kTransferRead, QueueAccess::kShaderWrite})
    EXPECT_EQ(unprotected(QueueAccess::kShaderWrite, {for_reads}, later), 100U) << later;
}

TEST(Hazards, AWriteNeedsOnlyToWaitForAReadBeforeIt) {
  UnsynchronizedAccesses accesses;
  accesses.add({access_to(QueueAccess::kShaderWrite)});
  accesses.apply(barrier(kCompute, kShaderWrite, kCompute, kShaderRead));
  EXPECT_TRUE(accesses.add({access_to(QueueAccess::kShaderRead)}).empty());
  accesses.apply(barrier(kCompute, 0, kCompute, 0));
  EXPECT_TRUE(accesses.add({access_to(QueueAccess::kShaderWrite)}).empty());
}

TEST(Hazards, ADrawMayBeTheReadBetweenTwoWrites) {
  const QueueCommand to_draw = barrier(kCompute, kShaderWrite, kOtherStage, 0);
  const QueueCommand from_draw = barrier(kOtherStage, 0, kCompute, 0);
  constexpr QueueAccess::Kind kWrite = QueueAccess::kShaderWrite;
  EXPECT_EQ(unprotected(kWrite, {to_draw, {QueueCommand::kDraw}, from_draw}, kWrite), 0U);
  EXPECT_EQ(unprotected(kWrite, {to_draw, from_draw}, kWrite), 100U);
}

TEST(Hazards, TheStageOfIndirectCommandsCoversTheGridAndNotTheShader) {
  const QueueCommand after_grid = barrier(kOtherStage, 0, kCompute, 0);
  EXPECT_EQ(unprotected(QueueAccess::kGridRead, {after_grid}, QueueAccess::kShaderWrite), 0U);
  EXPECT_EQ(unprotected(QueueAccess::kShaderRead, {after_grid}, QueueAccess::kShaderWrite), 100U);
}

TEST(Hazards, BarriersFormAChainOnlyInTheirOrder) {
  const QueueCommand first = barrier(kCompute, kShaderWrite, kTransfer, 0);
  const QueueCommand second = barrier(kTransfer, 0, kCompute, kShaderRead);
  EXPECT_EQ(unprotected_read({first, second}), 0U);
  EXPECT_EQ(unprotected_read({second, first}), 100U);
}

TEST(Hazards, AWaitIsOnlyForTheBatchesThatItCovers) {
  UnsynchronizedAccesses accesses;
  for (uint64_t batch = 0; batch < 2; ++batch)
    accesses.add({{.kind = QueueAccess::kShaderWrite,
                   .place = {1, {10 * batch, 10 * batch + 10}},
                   .batch = batch}});
  accesses.finish(1);
  const std::vector<Conflict> conflicts = accesses.add({access_to(QueueAccess::kShaderRead)});
  ASSERT_EQ(conflicts.size(), 1U);
  EXPECT_EQ(conflicts[0].bytes, RangeSet({10, 20}));
}

TEST(Hazards, OldAccessesAreMergedAndABarrierStillProtectsThem) {
  UnsynchronizedAccesses accesses;
  for (uint64_t i = 0; i <= UnsynchronizedAccesses::kMaxAccesses; ++i)
    accesses.add({access_to(QueueAccess::kShaderWrite, {8 * i, 8 * i + 4})});
  const std::vector<Conflict> conflicts =
      accesses.add({access_to(QueueAccess::kShaderRead, {0, 24})});
  ASSERT_EQ(conflicts.size(), 1U);
  EXPECT_TRUE(conflicts[0].is_long_ago);
  EXPECT_EQ(conflicts[0].bytes.size_bytes(), 12U);
  accesses.apply(barrier(kCompute, kShaderWrite, kCompute, kShaderRead));
  EXPECT_TRUE(accesses.add({access_to(QueueAccess::kShaderRead)}).empty());
}

}  // namespace
}  // namespace vkr
