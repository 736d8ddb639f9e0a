// Hooks that create, begin, end, reset and free command buffers and their pools.
#include "layer/hooks/hooks.h"

namespace vkr::layer {

VkResult CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.CreateCommandPool(handle, info, allocator, pool);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      const bool is_protected = (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) != 0;
      device.command_pools.add(
          *pool, std::make_shared<CommandPool>(CommandPool{info->queueFamilyIndex, is_protected}));
    });
  return result;
}

VkResult ResetCommandPool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.ResetCommandPool(handle, pool, flags);
  device.guarded([&] {
    for (VkCommandBuffer cmd :
         expect_tracked(device.command_pools.find(pool), "command pool").buffers)
      device.command_buffer(cmd).reset();
  });
  return result;
}

void DestroyCommandPool(VkDevice handle, VkCommandPool pool,
                        const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  if (const auto record = device.command_pools.take(pool))
    for (VkCommandBuffer cmd : record->buffers) device.command_buffers.take(cmd);
  device.next.DestroyCommandPool(handle, pool, allocator);
}

VkResult AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo* info,
                                VkCommandBuffer* cmds) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.AllocateCommandBuffers(handle, info, cmds);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      CommandPool& pool =
          expect_tracked(device.command_pools.find(info->commandPool), "command pool");
      for (VkCommandBuffer cmd : std::span(cmds, info->commandBufferCount)) {
        pool.buffers.insert(cmd);
        device.command_buffers.add(cmd, std::make_shared<HookedCommandBuffer>(pool));
      }
    });
  return result;
}

void FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                        const VkCommandBuffer* cmds) {
  HookedDevice& device = device_of(handle);
  if (CommandPool* record = device.command_pools.find(pool))
    for (VkCommandBuffer cmd : std::span(cmds, count)) {
      record->buffers.erase(cmd);
      device.command_buffers.take(cmd);
    }
  device.next.FreeCommandBuffers(handle, pool, count, cmds);
}

VkResult BeginCommandBuffer(VkCommandBuffer cmd, const VkCommandBufferBeginInfo* info) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.command_buffer(cmd).reset(info->flags); });
  return device.next.BeginCommandBuffer(cmd, info);
}

VkResult EndCommandBuffer(VkCommandBuffer cmd) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.profiler.end_overlap(cmd, device.command_buffer(cmd).timing); });
  return device.next.EndCommandBuffer(cmd);
}

VkResult ResetCommandBuffer(VkCommandBuffer cmd, VkCommandBufferResetFlags flags) {
  HookedDevice& device = device_of(cmd);
  const VkResult result = device.next.ResetCommandBuffer(cmd, flags);
  device.guarded([&] { device.command_buffer(cmd).reset(); });
  return result;
}

void CmdExecuteCommands(VkCommandBuffer cmd, uint32_t count, const VkCommandBuffer* secondaries) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] {
    HookedCommandBuffer& primary = device.command_buffer(cmd);
    device.profiler.end_overlap(cmd, primary.timing);
    for (VkCommandBuffer secondary : std::span(secondaries, count))
      primary.execute(device.command_buffer(secondary));
  });
  device.next.CmdExecuteCommands(cmd, count, secondaries);
}

}  // namespace vkr::layer
