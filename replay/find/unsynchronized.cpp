#include "replay/find/unsynchronized.h"

#include <algorithm>

#include "common/format/extents.h"
#include "replay/application/captures/shared_regions.h"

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

Coverage bytes_in_regions(const Capture& capture, const AllocationBytes& bytes) {
  Coverage all(capture.regions.size());
  for (size_t i = 0; i < all.size(); ++i)
    if (const auto own = bytes.find(capture.regions[i].allocation); own != bytes.end())
      for (const RegionPiece& piece : pieces_of(capture.regions[i]))
        all[i] = all[i] | moved_part(own->second, piece.addresses(), piece.range.begin);
  return all;
}

AllocationBytes bytes_at_place(const Place& place) {
  return {{place.memory, RangeSet(place.range)}};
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
  if (command.kind == QueueCommand::kWait) *this = UnsynchronizedAccesses(later_access_);
  if (command.kind == QueueCommand::kBarrier) return apply_barrier(command);
  const bool is_elsewhere = command.kind == QueueCommand::kOtherQueue;
  other_queue_runs_ = other_queue_runs_ || (is_elsewhere && !command.to);
  const auto add = [&](const TransferAccess& access) {
    const EarlierAccess::Doubt doubt =
        access.is_whole ? EarlierAccess::kNone : EarlierAccess::kPartialTransfer;
    all_.push_back({serial, true, access.is_write, bytes_at_place(access.place),
                    is_elsewhere ? EarlierAccess::kOtherQueue : doubt});
  };
  if (command.from) add({*command.from, false, true});
  if (command.to) add({*command.to, true, true});
  std::ranges::for_each(command.accesses, add);
}

void UnsynchronizedAccesses::add_dispatch(uint64_t serial, const AllocationBytes& read,
                                          const AllocationBytes& written) {
  if (!read.empty()) all_.push_back({serial, false, false, read});
  if (!written.empty()) all_.push_back({serial, false, true, written});
}

void UnsynchronizedAccesses::merge_before(uint64_t serial) {
  constexpr size_t kMaxRanges = 1024;
  std::vector<EarlierAccess> merged;
  auto old = all_.begin();
  for (; old != all_.end() && old->serial < serial; ++old) {
    const EarlierAccess::Doubt doubt =
        old->doubt == EarlierAccess::kOtherQueue ? old->doubt : EarlierAccess::kLongAgo;
    const auto alike = std::ranges::find_if(merged, [&](const EarlierAccess& one) {
      return one.is_transfer == old->is_transfer && one.is_write == old->is_write &&
             one.doubt == doubt;
    });
    if (alike == merged.end()) {
      merged.push_back(std::move(*old));
      merged.back().doubt = doubt;
      continue;
    }
    alike->waiting_stages &= old->waiting_stages;
    alike->available = {};
    for (const auto& [allocation, bytes] : old->bytes)
      alike->bytes[allocation] = (alike->bytes[allocation] | bytes).coarsened(kMaxRanges);
  }
  all_.erase(all_.begin(), old);
  all_.insert(all_.begin(), std::move_iterator(merged.begin()), std::move_iterator(merged.end()));
}

// A read needs only to have finished. A write must also be made available, and then
// visible. Barriers form a chain if one waits for a stage that an earlier one holds back.
void UnsynchronizedAccesses::apply_barrier(const QueueCommand& barrier) {
  const bool holds_dispatches = (barrier.dst_stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0;
  const bool makes_visible = holds_dispatches && (barrier.dst_access & later_access_) != 0;
  for (EarlierAccess& access : all_) {
    const VkPipelineStageFlags stage =
        access.is_transfer ? VK_PIPELINE_STAGE_TRANSFER_BIT : VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    if (access.doubt == EarlierAccess::kOtherQueue ||
        (barrier.src_stages & (stage | access.waiting_stages)) == 0)
      continue;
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
