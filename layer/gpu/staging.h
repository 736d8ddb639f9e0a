// Host-visible memory into which the layer's own GPU commands copy.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "common/base/bytes.h"
#include "common/vulkan/owned.h"

namespace vkr::layer {

struct Device;

// A buffer with its own allocation, for transfers and for `more_usage`.
struct OwnBuffer {
  enum Place { kOnHost, kOnDevice };

  OwnBuffer(const Device& device, uint64_t size_bytes, Place place, VkBufferUsageFlags more_usage);

  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> handle;
  bool is_coherent = false;
};

// A mapped buffer.
struct StagingBlock {
  StagingBlock(const Device& device, uint64_t size, VkBufferUsageFlags more_usage = 0);

  OwnBuffer on_host;
  void* mapped = nullptr;
  uint64_t size_bytes;
  VkBuffer target;  // Copies go here. Only a NanFilter's blocks have another than `on_host`.
};

// Hands out parts of blocks, and uses a block again once nothing refers to it. An allocation for
// each of many dispatches would take longer than they do.
class StagingPool {
 public:
  using MakeBlock = std::function<std::shared_ptr<StagingBlock>(uint64_t size_bytes)>;

  // Unused blocks are freed once a new one would bring all blocks to more than `kept_bytes`.
  StagingPool(uint64_t kept_bytes, MakeBlock make_block)
      : kept_bytes_(kept_bytes), make_block_(std::move(make_block)) {}

  // Returns a block, and the offset of the bytes in it.
  std::pair<std::shared_ptr<StagingBlock>, uint64_t> take(uint64_t size_bytes);

 private:
  std::shared_ptr<StagingBlock> unused_block(uint64_t size_bytes);

  uint64_t kept_bytes_;
  MakeBlock make_block_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<StagingBlock>> blocks_;
  std::shared_ptr<StagingBlock> shared_;  // The block that is being filled with small parts.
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

  // The memory that such slots take, with their padding.
  static uint64_t total_bytes(const std::vector<uint64_t>& sizes_bytes);

  const StagingBlock& first_block() const { return *blocks_.front(); }
  // Whether copies to the slots stay in device memory until a NanFilter passes them on.
  bool is_filtered() const { return first_block().target != first_block().on_host.handle.get(); }
  const std::vector<Slot>& slots() const { return slots_; }
  // Call this before reading what the GPU has written, because the memory may not be coherent.
  void invalidate() const;

 private:
  Device& device_;
  std::vector<std::shared_ptr<StagingBlock>> blocks_;
  std::vector<Slot> slots_;
};

}  // namespace vkr::layer
