#include "replay/find/unsynchronized.h"

#include <algorithm>

#include "common/format/extents.h"
#include "replay/sequences/shared_regions.h"

namespace vkr {
namespace {

// Returns the bytes that the barrier is for.
AllocationBytes within_limit(AllocationBytes bytes, const QueueCommand& barrier) {
  if (!barrier.to) return bytes;
  for (auto& [allocation, own] : bytes)
    own = is_same_object(allocation, barrier.to->memory) ? own & RangeSet(barrier.to->range)
                                                         : RangeSet();
  return bytes;
}

}  // namespace

AllocationBytes bytes_in_allocations(const Capture& capture, const Coverage& bytes) {
  AllocationBytes all;
  for (size_t i = 0; i < bytes.size(); ++i)
    for (const RegionPiece& piece : pieces_of(capture.regions[i]))
      if (const RangeSet moved = moved_part(bytes[i], piece.range, piece.address); !moved.empty())
        all[capture.regions[i].allocation] = all[capture.regions[i].allocation] | moved;
  return all;
}

AllocationBytes common_bytes(const AllocationBytes& a, const AllocationBytes& b) {
  AllocationBytes common;
  for (const auto& [allocation, bytes] : a)
    if (const auto other = b.find(allocation); other != b.end())
      if (RangeSet both = bytes & other->second; !both.empty())
        common[allocation] = std::move(both);
  return common;
}

void UnsynchronizedAccesses::apply(const QueueCommand& command, uint64_t serial) {
  // It is not known which work a wait was for, so it counts as one for all.
  if (command.kind == QueueCommand::kWait) all_.clear();
  if (command.kind == QueueCommand::kBarrier) return apply_barrier(command);
  if (command.kind == QueueCommand::kOtherQueue) return;
  if (command.from)
    all_.push_back({serial, true, false, {{command.from->memory, RangeSet(command.from->range)}}});
  if (command.to)
    all_.push_back({serial, true, true, {{command.to->memory, RangeSet(command.to->range)}}});
}

void UnsynchronizedAccesses::add_dispatch(uint64_t serial, const AllocationBytes& read,
                                          const AllocationBytes& written) {
  if (!read.empty()) all_.push_back({serial, false, false, read});
  if (!written.empty()) all_.push_back({serial, false, true, written});
}

void UnsynchronizedAccesses::forget_before(uint64_t serial) {
  std::erase_if(all_, [&](const EarlierAccess& access) { return access.serial < serial; });
}

// A read needs only to have finished. A write must also be made available, and then visible to
// shaders. Barriers form a chain if one waits for a stage that an earlier one holds back.
void UnsynchronizedAccesses::apply_barrier(const QueueCommand& barrier) {
  const bool holds_dispatches = (barrier.dst_stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0;
  const bool makes_visible =
      holds_dispatches &&
      (barrier.dst_access & ~(VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT)) != 0;
  for (EarlierAccess& access : all_) {
    const VkPipelineStageFlags stage =
        access.is_transfer ? VK_PIPELINE_STAGE_TRANSFER_BIT : VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    if ((barrier.src_stages & (stage | access.waiting_stages)) == 0) continue;
    access.waiting_stages |= barrier.dst_stages;
    if (!access.is_write && holds_dispatches) access.bytes.clear();
    if ((barrier.src_access &
         (access.is_transfer ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_SHADER_WRITE_BIT)) != 0)
      for (const auto& [allocation, bytes] : within_limit(access.bytes, barrier))
        access.available[allocation] = access.available[allocation] | bytes;
    if (makes_visible)
      for (const auto& [allocation, bytes] : within_limit(access.available, barrier))
        access.bytes[allocation] = access.bytes[allocation] - bytes;
    std::erase_if(access.bytes, [](const auto& entry) { return entry.second.empty(); });
  }
  std::erase_if(all_, [](const EarlierAccess& access) { return access.bytes.empty(); });
}

}  // namespace vkr
