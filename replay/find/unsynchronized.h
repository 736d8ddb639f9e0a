// Follows the barriers of one queue, to tell which earlier accesses a dispatch is not ordered
// after. It works on values, and needs no device.
#pragma once

#include "common/format/capture.h"

namespace vkr {

// Bytes of the application's allocations, by allocation_id().
using AllocationBytes = std::map<uint64_t, RangeSet>;

AllocationBytes bytes_in_allocations(const Capture& capture, const Coverage& bytes);
AllocationBytes common_bytes(const AllocationBytes& a, const AllocationBytes& b);

// What an earlier dispatch or transfer has read or written.
struct EarlierAccess {
  uint64_t serial = 0;  // Of the dispatch, or of the one after the transfer.
  bool is_transfer = false;
  bool is_write = false;
  AllocationBytes bytes;  // Those that no barrier protects yet.

  VkPipelineStageFlags waiting_stages = 0;  // The stages that barriers hold back until it is done.
  AllocationBytes available;                // The written bytes that a barrier has made available.
};

class UnsynchronizedAccesses {
 public:
  // Takes a command that comes before the dispatch with this serial.
  void apply(const QueueCommand& command, uint64_t serial);
  void add_dispatch(uint64_t serial, const AllocationBytes& read, const AllocationBytes& written);

  // The oldest is first.
  const std::vector<EarlierAccess>& all() const { return all_; }
  // Forgets those before this serial.
  void forget_before(uint64_t serial);

 private:
  void apply_barrier(const QueueCommand& barrier);

  std::vector<EarlierAccess> all_;
};

}  // namespace vkr
