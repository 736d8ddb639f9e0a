// The barrier that separates the layer's own GPU commands from the application's.
#pragma once

#include <vulkan/vulkan_core.h>

#include <span>

namespace vkr::layer {

struct Device;

// Makes all earlier commands finish before any later one starts, and makes their writes visible to
// later commands and to the host.
void record_full_barrier(const Device& device, VkCommandBuffer cmd,
                         std::span<const VkImageMemoryBarrier> images = {});
// The same, but not for the host, which spares the GPU a flush of its caches.
void record_device_barrier(const Device& device, VkCommandBuffer cmd);
// Only keeps later commands from overwriting what earlier transfers still read.
void record_wait_for_transfers(const Device& device, VkCommandBuffer cmd);

}  // namespace vkr::layer
