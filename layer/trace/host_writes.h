// Finds the host's writes to the inputs of dispatches that it has submitted and not yet waited for.
// It compares their mapped bytes at the submission with those at the wait. It is not thread-safe.
#pragma once

#include <list>

#include "common/format/trace.h"
#include "common/os/deadline.h"

namespace vkr::layer {

class HostWrites {
 public:
  void submit(const TracedBatch& batch);
  // `memory` is an allocation_id(). `data` points to the first byte of `range`.
  void map(uint64_t memory, const uint8_t* data, Range range);
  std::vector<HostWrite> unmap(uint64_t memory);
  std::vector<HostWrite> finish(const QueueProgress& finished);
  // The host lets held-back work start, so what it has written until now was in time.
  void release_work();

 private:
  struct Input {
    HostWrite write;  // Its `bytes` are not set.
    uint64_t batch = 0;
    Range range;
    uint64_t usage = 0;
    Bytes before;  // Empty while the memory is not mapped.
  };

  void note_device_writes(const TracedBatch& batch);
  bool may_device_write(const Input& input) const;
  ByteView mapped_bytes(const Input& input) const;
  void remember(Input& input);
  void compare(const Input& input, std::vector<HostWrite>& found);

  std::list<Input> inputs_;
  std::map<uint64_t, std::pair<const uint8_t*, Range>> mapped_;
  QueueProgress submitted_;
  // What the device may have written since it was last known to be idle.
  std::map<uint64_t, RangeSet> device_writes_;
  bool may_write_storage_ = false;  // It may also have written any buffer that a shader can.
  // Reading mapped video memory is slow, so the time for it is limited.
  Deadline since_start_;
  double spent_s_ = 0;
};

}  // namespace vkr::layer
