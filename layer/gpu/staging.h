// Host-visible memory into which the layer's own GPU commands copy.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "common/base/bytes.h"
#include "common/vulkan/owned.h"

namespace vkr::layer {

struct Device;

// A mapped buffer with its own allocation.
struct StagingBlock {
  StagingBlock(const Device& device, uint64_t size);

  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  void* mapped = nullptr;
  uint64_t size_bytes;
};

// Hands out parts of blocks, and uses a block again once nothing refers to it. An allocation for
// each of many dispatches would take longer than they do.
class StagingPool {
 public:
  // Returns a block, and the offset of the bytes in it.
  std::pair<std::shared_ptr<StagingBlock>, uint64_t> take(const Device& device,
                                                          uint64_t size_bytes);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<StagingBlock>> blocks_;  // The last is the one that is being filled.
  uint64_t used_bytes_ = 0;
};

// Mapped buffers, divided into one slot for each requested size.
class Staging {
 public:
  struct Slot {
    VkBuffer buffer = VK_NULL_HANDLE;
    uint64_t offset = 0;
    ByteView bytes;
  };

  Staging(Device& device, const std::vector<uint64_t>& sizes_bytes, StagingPool* pool = nullptr);

  const std::vector<Slot>& slots() const { return slots_; }
  // Call this before reading what the GPU has written, because the memory may not be coherent.
  void invalidate() const;

 private:
  Device& device_;
  std::vector<std::shared_ptr<StagingBlock>> blocks_;
  std::vector<Slot> slots_;
};

}  // namespace vkr::layer
