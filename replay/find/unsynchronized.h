// Follows the barriers of one queue, to tell which earlier accesses a dispatch is not ordered
// after. It works on values, and needs no device.
#pragma once

#include "common/format/capture.h"

namespace vkr {

// Bytes of the application's allocations, by allocation_id().
using AllocationBytes = std::map<uint64_t, RangeSet>;

AllocationBytes bytes_in_allocations(const Capture& capture, const Coverage& bytes);
Coverage bytes_in_regions(const Capture& capture, const AllocationBytes& bytes);
AllocationBytes bytes_at_place(const Place& place);
AllocationBytes common_bytes(const AllocationBytes& a, const AllocationBytes& b);

// What an earlier dispatch or transfer has read or written.
struct EarlierAccess {
  // Why it is not known which of `bytes` were touched.
  enum Doubt { kNone, kPartialTransfer, kOtherQueue, kLongAgo };

  uint64_t serial = 0;  // Of the dispatch, or of the one after the transfer.
  bool is_transfer = false;
  bool is_write = false;
  AllocationBytes bytes;  // Those that no barrier protects yet.
  Doubt doubt = kNone;

  VkPipelineStageFlags waiting_stages = 0;  // The stages that barriers hold back until it is done.
  AllocationBytes available;                // The written bytes that a barrier has made available.

  // Whether a replay of its dispatch can tell which of the bytes were touched.
  bool can_be_replayed() const { return !is_transfer && doubt == kNone; }
};

class UnsynchronizedAccesses {
 public:
  UnsynchronizedAccesses() = default;
  explicit UnsynchronizedAccesses(VkAccessFlags later_access) : later_access_(later_access) {}

  // Takes a command that comes before the dispatch with this serial.
  void apply(const QueueCommand& command, uint64_t serial);
  void add_dispatch(uint64_t serial, const AllocationBytes& read, const AllocationBytes& written);

  // The oldest is first.
  const std::vector<EarlierAccess>& all() const { return all_; }
  // Whether another queue may be running work that can touch any memory.
  bool other_queue_runs() const { return other_queue_runs_; }
  // Merges those before this serial into a few, with the doubt kLongAgo.
  void merge_before(uint64_t serial);

 private:
  void apply_barrier(const QueueCommand& barrier);

  // A barrier protects a write if it makes it visible to one of these accesses.
  VkAccessFlags later_access_ =
      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_UNIFORM_READ_BIT;
  std::vector<EarlierAccess> all_;
  bool other_queue_runs_ = false;
};

}  // namespace vkr
