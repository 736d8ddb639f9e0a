// Marks memory and images that nothing has written, under Watch::marks_unwritten.
#pragma once

#include "layer/state/device.h"

namespace vkr::layer {

// Call it before the application has the handle.
void mark_new_memory(const Device& device, Memory& memory, const VkMemoryAllocateInfo& info);

// Returns a command if the barrier discards texels that only traced commands can write again.
std::optional<QueueCommand> discard_command(Device& device, VkImage handle,
                                            const VkImageSubresourceRange& range);

}  // namespace vkr::layer
