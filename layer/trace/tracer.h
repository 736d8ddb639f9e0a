// Writes the trace of one device's submissions and waits. Any thread may call it.
#pragma once

#include <functional>
#include <mutex>

#include "layer/trace/completion.h"
#include "layer/trace/host_writes.h"

namespace vkr::layer {

// The trace has a handle as this number.
inline uint64_t handle_number(const void* handle) { return reinterpret_cast<uint64_t>(handle); }

class Tracer {
 public:
  // Call these three in their order, before the batches go to the driver.
  void begin(TracedBatch& batch, const std::vector<SemaphoreValue>& waits,
             const std::vector<SemaphoreValue>& signals);
  void end(TracedBatch batch);
  void add_fence(uint64_t queue, VkFence fence);

  // `tell` says what the host has learned.
  void host_has_waited(const std::function<void(Completion&)>& tell);
  // The host is about to signal a semaphore, or to set an event.
  void host_signals(std::optional<SemaphoreValue> semaphore);
  void map(uint64_t memory, const uint8_t* data, Range range);
  void unmap(uint64_t memory);

 private:
  std::mutex mutex_;
  Completion completion_;
  HostWrites host_writes_;
};

}  // namespace vkr::layer
