// Hooks for barriers, and for commands other than dispatches that take GPU time. The latter are
// hooked only for a profile, so that their time is kept apart from that of dispatches.
#include "layer/hooks/hooks.h"

namespace vkr::layer {
namespace {

template <auto member, typename... Arguments>
VKAPI_ATTR void VKAPI_CALL other_work(VkCommandBuffer cmd, Arguments... arguments) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] {
    CommandBufferTiming& timing = device.command_buffer(cmd).timing;
    device.profiler.end_overlap(cmd, timing);
    timing.follows_dispatch = false;
  });
  (device.next.*member)(cmd, arguments...);
}

// In the light mode, the time of a pipeline barrier counts towards the dispatch after it. The time
// of a wait for an event (`waits`) does not, because the event may depend on any other work.
template <typename ImageBarrier>
void note_barrier(HookedDevice& device, VkCommandBuffer cmd, const ImageBarrier* barriers,
                  uint32_t count, bool waits) {
  device.guarded([&] {
    CommandBufferTiming& timing = device.command_buffer(cmd).timing;
    device.profiler.end_overlap(cmd, timing);
    if (waits) timing.follows_dispatch = false;
    for (const ImageBarrier& barrier : std::span(barriers, count))
      if (Image* image =
              barrier.oldLayout != barrier.newLayout ? device.images.find(barrier.image) : nullptr)
        image->last_layout = barrier.newLayout;
  });
}

}  // namespace

PFN_vkVoidFunction work_hook(std::string_view name) {
#define VKR_FIND(function, suffix)                             \
  if (name == "vk" #function || name == "vk" #function suffix) \
    return reinterpret_cast<PFN_vkVoidFunction>(               \
        static_cast<PFN_vk##function>(other_work<&DeviceFunctions::function>));
  VKR_WORK_HOOKS(VKR_FIND)
  return nullptr;
}

void CmdPipelineBarrier(VkCommandBuffer cmd, VkPipelineStageFlags from, VkPipelineStageFlags to,
                        VkDependencyFlags flags, uint32_t memory_count,
                        const VkMemoryBarrier* memory, uint32_t buffer_count,
                        const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                        const VkImageMemoryBarrier* images) {
  HookedDevice& device = device_of(cmd);
  note_barrier(device, cmd, images, image_count, false);
  device.next.CmdPipelineBarrier(cmd, from, to, flags, memory_count, memory, buffer_count, buffers,
                                 image_count, images);
}

void CmdPipelineBarrier2(VkCommandBuffer cmd, const VkDependencyInfo* info) {
  HookedDevice& device = device_of(cmd);
  note_barrier(device, cmd, info->pImageMemoryBarriers, info->imageMemoryBarrierCount, false);
  device.next.CmdPipelineBarrier2(cmd, info);
}

void CmdWaitEvents(VkCommandBuffer cmd, uint32_t count, const VkEvent* events,
                   VkPipelineStageFlags from, VkPipelineStageFlags to, uint32_t memory_count,
                   const VkMemoryBarrier* memory, uint32_t buffer_count,
                   const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                   const VkImageMemoryBarrier* images) {
  HookedDevice& device = device_of(cmd);
  note_barrier(device, cmd, images, image_count, true);
  device.next.CmdWaitEvents(cmd, count, events, from, to, memory_count, memory, buffer_count,
                            buffers, image_count, images);
}

void CmdWaitEvents2(VkCommandBuffer cmd, uint32_t count, const VkEvent* events,
                    const VkDependencyInfo* infos) {
  HookedDevice& device = device_of(cmd);
  for (const VkDependencyInfo& info : std::span(infos, count))
    note_barrier(device, cmd, info.pImageMemoryBarriers, info.imageMemoryBarrierCount, true);
  device.next.CmdWaitEvents2(cmd, count, events, infos);
}

}  // namespace vkr::layer
