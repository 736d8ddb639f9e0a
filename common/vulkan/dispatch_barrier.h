// The barrier that counts towards the time of a dispatch, both in a profile and in a replay.
#pragma once

#include <vulkan/vulkan_core.h>

namespace vkr {

// With VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT on both sides, this is what an application puts between
// two dispatches. It must not name transfers, for which RADV flushes more caches on a graphics
// queue.
constexpr VkMemoryBarrier kDispatchBarrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                           VK_ACCESS_SHADER_WRITE_BIT,
                                           VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};

}  // namespace vkr
