// Hooks for barriers and events in command buffers.
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"
#include "layer/state/queue_commands.h"
#include "layer/trace/new_memory.h"

namespace vkr::layer {
namespace {

template <typename Memory, typename Buffer, typename ImageBarrier>
struct Barriers {
  std::span<const Memory> memory;
  std::span<const Buffer> buffers;
  std::span<const ImageBarrier> images;
  std::pair<uint64_t, uint64_t> stages;  // Those of the command, for barriers that lack their own.
  std::span<const newer::MemoryRangeBarrierKHR> ranges;
};
using Barriers1 = Barriers<VkMemoryBarrier, VkBufferMemoryBarrier, VkImageMemoryBarrier>;
using Barriers2 = Barriers<VkMemoryBarrier2, VkBufferMemoryBarrier2, VkImageMemoryBarrier2>;

Barriers2 barriers_of(const VkDependencyInfo& info) {
  using Ranges = newer::MemoryRangeBarriersInfoKHR;
  Barriers2 all{{info.pMemoryBarriers, info.memoryBarrierCount},
                {info.pBufferMemoryBarriers, info.bufferMemoryBarrierCount},
                {info.pImageMemoryBarriers, info.imageMemoryBarrierCount}};
  if (const auto* ranges = find_in_chain<Ranges>(info.pNext, Ranges::kType))
    all.ranges = {ranges->pMemoryRangeBarriers, ranges->memoryRangeBarrierCount};
  return all;
}

template <typename All>
std::vector<QueueCommand> barrier_commands(Device& device, const All& all) {
  std::vector<QueueCommand> commands;
  const auto add = [&](const auto& barrier, std::optional<Place> limit) {
    std::pair<uint64_t, uint64_t> stages = all.stages;
    if constexpr (requires { barrier.srcStageMask; })
      stages = {barrier.srcStageMask, barrier.dstStageMask};
    commands.push_back(barrier_command(stages.first, barrier.srcAccessMask, stages.second,
                                       barrier.dstAccessMask, limit));
  };
  for (const auto& barrier : all.memory) add(barrier, {});
  for (const auto& barrier : all.buffers)
    add(barrier, place_in(device, barrier.buffer, barrier.offset, barrier.size));
  for (const auto& barrier : all.images) add(barrier, place_of(device, barrier.image));
  for (const auto& barrier : all.ranges)
    add(barrier, place_at_address(device, barrier.addressRange.address, barrier.addressRange.size));
  if (commands.empty()) add(VkMemoryBarrier{}, {});
  return commands;
}

// In the light mode, the time of a pipeline barrier counts towards the dispatch after it. The time
// of a wait for `events` does not, because an event may depend on any other work.
template <typename All>
void note_barrier(HookedDevice& device, VkCommandBuffer cmd, const All& all,
                  std::span<const VkEvent> events = {}) {
  device.guarded([&] {
    CommandBufferTiming& timing = device.command_buffer(cmd).timing;
    if (!events.empty() || !settings().coarse) device.profiler.end_overlap(cmd, timing);
    timing.may_overlap = false;
    if (!events.empty()) timing.follows_dispatch = false;
    for (const auto& barrier : all.images)
      if (Image* image =
              barrier.oldLayout != barrier.newLayout ? device.images.find(barrier.image) : nullptr)
        image->last_layout = barrier.newLayout;
    if (!settings().records_commands()) return;
    Recording& recording = device.recording(cmd);
    for (QueueCommand& command : barrier_commands(device, all)) {
      for (VkEvent event : events) command.events.push_back(handle_number(event));
      recording.add(command);
    }
    for (const auto& barrier : all.images)
      if (barrier.oldLayout == VK_IMAGE_LAYOUT_UNDEFINED &&
          barrier.newLayout != VK_IMAGE_LAYOUT_UNDEFINED &&
          barrier.srcQueueFamilyIndex == barrier.dstQueueFamilyIndex)
        if (const auto discard = discard_command(device, barrier.image, barrier.subresourceRange))
          recording.add(*discard);
  });
}

template <typename All>
void note_set_event(HookedDevice& device, VkCommandBuffer cmd, VkEvent event, const All& all) {
  device.guarded([&] {
    QueueCommand set{.kind = QueueCommand::kSetEvent, .events = {handle_number(event)}};
    for (const QueueCommand& barrier : barrier_commands(device, all))
      set.src_stages |= barrier.src_stages;
    device.recording(cmd).add(set);
  });
}

}  // namespace

void CmdPipelineBarrier(VkCommandBuffer cmd, VkPipelineStageFlags from, VkPipelineStageFlags to,
                        VkDependencyFlags flags, uint32_t memory_count,
                        const VkMemoryBarrier* memory, uint32_t buffer_count,
                        const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                        const VkImageMemoryBarrier* images) {
  HookedDevice& device = device_of(cmd);
  note_barrier(
      device, cmd,
      Barriers1{
          {memory, memory_count}, {buffers, buffer_count}, {images, image_count}, {from, to}});
  device.next.CmdPipelineBarrier(cmd, from, to, flags, memory_count, memory, buffer_count, buffers,
                                 image_count, images);
}

void CmdPipelineBarrier2(VkCommandBuffer cmd, const VkDependencyInfo* info) {
  HookedDevice& device = device_of(cmd);
  note_barrier(device, cmd, barriers_of(*info));
  device.next.CmdPipelineBarrier2(cmd, info);
}

void CmdSetEvent(VkCommandBuffer cmd, VkEvent event, VkPipelineStageFlags stages) {
  HookedDevice& device = device_of(cmd);
  note_set_event(device, cmd, event, Barriers1{.stages = {stages, 0}});
  device.next.CmdSetEvent(cmd, event, stages);
}

void CmdSetEvent2(VkCommandBuffer cmd, VkEvent event, const VkDependencyInfo* info) {
  HookedDevice& device = device_of(cmd);
  note_set_event(device, cmd, event, barriers_of(*info));
  device.next.CmdSetEvent2(cmd, event, info);
}

void CmdWaitEvents(VkCommandBuffer cmd, uint32_t count, const VkEvent* events,
                   VkPipelineStageFlags from, VkPipelineStageFlags to, uint32_t memory_count,
                   const VkMemoryBarrier* memory, uint32_t buffer_count,
                   const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                   const VkImageMemoryBarrier* images) {
  HookedDevice& device = device_of(cmd);
  note_barrier(
      device, cmd,
      Barriers1{{memory, memory_count}, {buffers, buffer_count}, {images, image_count}, {from, to}},
      {events, count});
  device.next.CmdWaitEvents(cmd, count, events, from, to, memory_count, memory, buffer_count,
                            buffers, image_count, images);
}

void CmdWaitEvents2(VkCommandBuffer cmd, uint32_t count, const VkEvent* events,
                    const VkDependencyInfo* infos) {
  HookedDevice& device = device_of(cmd);
  for (uint32_t i = 0; i < count; ++i)
    note_barrier(device, cmd, barriers_of(infos[i]), {&events[i], 1});
  device.next.CmdWaitEvents2(cmd, count, events, infos);
}

}  // namespace vkr::layer
