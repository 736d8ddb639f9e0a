// Host-visible memory into which the layer's own GPU commands copy.
#pragma once

#include <vector>

#include "common/base/bytes.h"
#include "common/vulkan/owned.h"

namespace vkr::layer {

struct Device;

// Mapped buffers, divided into one slot for each requested size.
class Staging {
 public:
  struct Slot {
    VkBuffer buffer = VK_NULL_HANDLE;
    uint64_t offset = 0;
    ByteView bytes;
  };

  Staging(Device& device, const std::vector<uint64_t>& sizes_bytes);

  const std::vector<Slot>& slots() const { return slots_; }
  // Call this before reading what the GPU has written, because the memory may not be coherent.
  void invalidate() const;

 private:
  struct Block {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    void* mapped = nullptr;
  };

  Block make_block(uint64_t size_bytes) const;

  Device& device_;
  std::vector<Block> blocks_;
  std::vector<Slot> slots_;
};

}  // namespace vkr::layer
