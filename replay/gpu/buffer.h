// Buffers, and the choice of a memory type for them.
#pragma once

#include <optional>
#include <span>

#include "replay/gpu/device.h"

namespace vkr::gpu {

// The most bytes that one dispatch of a built-in kernel processes. This stays within every device's
// maxStorageBufferRange and maxComputeWorkGroupCount.
constexpr uint64_t kChunkBytes = 64 << 20;

// The rules for choosing a memory type.
struct Placement {
  VkMemoryPropertyFlags required = 0;
  // Among the types that have equally many of these flags, the one with the fewest other flags is
  // chosen.
  VkMemoryPropertyFlags preferred = 0;
  VkMemoryPropertyFlags forbidden = 0;
  std::optional<uint32_t> type;  // This memory type is chosen if it has exactly the required flags.
  bool imported = false;  // Allocate host memory, and import it with VK_EXT_external_memory_host.

  static Placement on_device() { return {.preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}; }
  static Placement for_host() {
    return {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
            VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
  }
};

std::optional<uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                         const Placement& placement, uint32_t allowed_types = ~0U);

// A buffer with its own memory allocation.
class Buffer {
 public:
  Buffer(const Device& device, uint64_t size_bytes, const Placement& placement,
         VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);

  const Device& device() const { return *device_; }
  VkBuffer handle() const { return buffer_.get(); }
  uint64_t size_bytes() const { return size_bytes_; }
  VkMemoryPropertyFlags properties() const { return properties_; }
  // The device address, or 0 unless the buffer has VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT.
  uint64_t address() const { return address_; }
  bool imported() const { return imported_memory_ != nullptr; }
  // The mapped contents. Only a placement that requires host-coherent memory, such as
  // Placement::for_host(), is mapped.
  std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(mapped_), size_bytes_}; }

 private:
  const Device* device_;
  uint64_t size_bytes_;
  VkMemoryPropertyFlags properties_ = 0;
  uint64_t address_ = 0;
  std::shared_ptr<void> imported_memory_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* mapped_ = nullptr;
};

// Copies `ranges`, with `offset` added to each, from one buffer to the same offsets in another.
void record_copy(VkCommandBuffer cmd, const Buffer& from, const Buffer& to, const RangeSet& ranges,
                 uint64_t offset = 0);
// Fills a range with a repeated word. Both ends of the range must be multiples of 4.
void record_fill(VkCommandBuffer cmd, const Buffer& buffer, Range range, uint32_t word);

// Host memory that a device can import.
std::shared_ptr<void> allocate_aligned(size_t size_bytes, size_t alignment);

}  // namespace vkr::gpu
