#pragma once

#include <optional>
#include <span>

#include "replay/gpu/device.h"

namespace vkr::gpu {

// What one dispatch of our own works on: within every device's limits on a buffer's range and on
// workgroups.
constexpr uint64_t kChunkBytes = 64 << 20;

// Which memory type to take.
struct Placement {
  VkMemoryPropertyFlags required = 0;
  VkMemoryPropertyFlags preferred = 0;  // Among equals, the type with the fewest other flags wins.
  VkMemoryPropertyFlags forbidden = 0;
  std::optional<uint32_t> type;  // Taken if it has exactly the required flags.
  bool imported =
      false;  // The memory is ours, and comes to the device by VK_EXT_external_memory_host.

  static Placement on_device() { return {.preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}; }
  static Placement for_host() {
    return {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
            VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
  }
};

std::optional<uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                         const Placement& placement, uint32_t allowed_types = ~0U);

// A buffer with memory of its own.
class Buffer {
 public:
  Buffer(const Device& device, uint64_t size_bytes, const Placement& placement,
         VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);

  VkBuffer handle() const { return buffer_.get(); }
  uint64_t size_bytes() const { return size_bytes_; }
  VkMemoryPropertyFlags properties() const { return properties_; }
  // Only with the usage for it.
  uint64_t address() const { return address_; }
  bool imported() const { return host_ != nullptr; }
  // Only for Placement::for_host().
  std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(mapped_), size_bytes_}; }

 private:
  uint64_t size_bytes_;
  VkMemoryPropertyFlags properties_ = 0;
  uint64_t address_ = 0;
  std::shared_ptr<void> host_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* mapped_ = nullptr;
};

// `ranges`, moved up by `offset`, from one buffer to the same place in another.
void record_copy(VkCommandBuffer cmd, const Buffer& from, const Buffer& to, const RangeSet& ranges,
                 uint64_t offset = 0);

}  // namespace vkr::gpu
