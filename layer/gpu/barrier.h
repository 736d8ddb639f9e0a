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

}  // namespace vkr::layer
