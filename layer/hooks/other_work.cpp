// Hooks for barriers, and for commands other than dispatches that take GPU time. The latter are
// hooked only for a profile, which keeps their time apart from that of dispatches, and for a
// sequence.
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"
#include "layer/state/image_transfers.h"
#include "layer/state/queue_commands.h"

namespace vkr::layer {
namespace {

template <auto member, auto... others>
constexpr bool kIsOneOf = (std::is_same_v<std::integral_constant<decltype(member), member>,
                                          std::integral_constant<decltype(others), others>> ||
                           ...);

template <typename Copy>
void add_copies(Device& device, Recording& recording, VkBuffer from, VkBuffer to, uint32_t count,
                const Copy* copies) {
  for (const Copy& copy : std::span(copies, count)) {
    const std::optional<Place> source = place_in(device, from, copy.srcOffset, copy.size);
    const std::optional<Place> target = place_in(device, to, copy.dstOffset, copy.size);
    if (source && target && source->range.size() == target->range.size())
      recording.add({.kind = QueueCommand::kCopy, .from = source, .to = target});
    else
      recording.add({.kind = QueueCommand::kWrite, .to = target});
  }
}

void add_copies(Device& device, Recording& recording, const VkCopyBufferInfo2* info) {
  add_copies(device, recording, info->srcBuffer, info->dstBuffer, info->regionCount,
             info->pRegions);
}

void add_transfer(Device& device, Recording& recording, VkBuffer to, uint64_t offset,
                  uint64_t size_bytes, uint32_t word) {
  std::optional<Place> place = place_in(device, to, offset, size_bytes);
  if (place) place->range.end -= place->range.size() % 4;
  recording.add(
      {.kind = place ? QueueCommand::kFill : QueueCommand::kWrite, .to = place, .word = word});
}

void add_transfer(Device& device, Recording& recording, VkBuffer to, uint64_t offset,
                  uint64_t size_bytes, const void* /*data*/) {
  recording.add({.kind = QueueCommand::kWrite, .to = place_in(device, to, offset, size_bytes)});
}

void add_query_results(Device& device, Recording& recording, VkQueryPool /*pool*/,
                       uint32_t /*first*/, uint32_t /*count*/, VkBuffer to, uint64_t offset,
                       uint64_t /*stride*/, VkQueryResultFlags /*flags*/) {
  QueueCommand command{QueueCommand::kWrite};
  if (const std::optional<Place> place = place_in(device, to, offset, VK_WHOLE_SIZE))
    command.accesses.push_back({*place, true, false});
  recording.add(command);
}

template <typename... Arguments>
void add_image_transfer(Device& device, Recording& recording, Arguments... arguments) {
  ImageTransfer transfer(device);
  transfer.add(arguments...);
  recording.add({.kind = QueueCommand::kWrite, .accesses = std::move(transfer.accesses)});
}

template <auto member, typename... Arguments>
void add_work(Device& device, Recording& recording, Arguments... arguments) {
  using F = DeviceFunctions;
  if constexpr (kIsOneOf<member, &F::CmdCopyBuffer, &F::CmdCopyBuffer2>)
    add_copies(device, recording, arguments...);
  else if constexpr (kIsOneOf<member, &F::CmdFillBuffer, &F::CmdUpdateBuffer>)
    add_transfer(device, recording, arguments...);
  else if constexpr (kIsOneOf<member, &F::CmdBeginRenderPass, &F::CmdBeginRenderPass2,
                              &F::CmdBeginRendering, &F::CmdTraceRaysKHR,
                              &F::CmdTraceRaysIndirectKHR>)
    recording.add({QueueCommand::kDraw});
  else if constexpr (kIsOneOf<member, &F::CmdCopyQueryPoolResults>)
    add_query_results(device, recording, arguments...);
  else if constexpr (kIsOneOf<member, &F::CmdBuildAccelerationStructuresKHR,
                              &F::CmdCopyAccelerationStructureKHR>)
    recording.add({QueueCommand::kWrite});
  else
    add_image_transfer(device, recording, arguments...);
  ((void)arguments, ...);
}

template <auto member, typename... Arguments>
VKAPI_ATTR void VKAPI_CALL other_work(VkCommandBuffer cmd, Arguments... arguments) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] {
    CommandBufferTiming& timing = device.command_buffer(cmd).timing;
    device.profiler.end_overlap(cmd, timing);
    timing.follows_dispatch = false;
    timing.may_overlap = false;
    if (settings().notes_commands) add_work<member>(device, device.recording(cmd), arguments...);
  });
  (device.next.*member)(cmd, arguments...);
}

// In the light mode, the time of a pipeline barrier counts towards the dispatch after it. The time
// of a wait for an event (`waits`) does not, because the event may depend on any other work.
// `stages` are those of the whole command, for barriers that lack their own.
template <typename Memory, typename Buffer, typename ImageBarrier>
void note_barrier(HookedDevice& device, VkCommandBuffer cmd, std::pair<uint64_t, uint64_t> stages,
                  std::span<const Memory> memory, std::span<const Buffer> buffers,
                  std::span<const ImageBarrier> images, bool waits) {
  device.guarded([&] {
    CommandBufferTiming& timing = device.command_buffer(cmd).timing;
    if (waits || !settings().coarse) device.profiler.end_overlap(cmd, timing);
    timing.may_overlap = false;
    if (waits) timing.follows_dispatch = false;
    for (const ImageBarrier& barrier : images)
      if (Image* image =
              barrier.oldLayout != barrier.newLayout ? device.images.find(barrier.image) : nullptr)
        image->last_layout = barrier.newLayout;
    if (!settings().notes_commands) return;
    Recording& recording = device.recording(cmd);
    const auto add = [&](const auto& barrier, std::optional<Place> limit) {
      if constexpr (requires { barrier.srcStageMask; })
        stages = {barrier.srcStageMask, barrier.dstStageMask};
      recording.add(barrier_command(stages.first, barrier.srcAccessMask, stages.second,
                                    barrier.dstAccessMask, limit));
    };
    if (memory.empty() && buffers.empty() && images.empty()) add(VkMemoryBarrier{}, {});
    for (const Memory& barrier : memory) add(barrier, {});
    for (const Buffer& barrier : buffers)
      add(barrier, place_in(device, barrier.buffer, barrier.offset, barrier.size));
    for (const ImageBarrier& barrier : images) add(barrier, place_of(device, barrier.image));
  });
}

void note_barrier(HookedDevice& device, VkCommandBuffer cmd, const VkDependencyInfo& info,
                  bool waits) {
  note_barrier(device, cmd, {}, std::span(info.pMemoryBarriers, info.memoryBarrierCount),
               std::span(info.pBufferMemoryBarriers, info.bufferMemoryBarrierCount),
               std::span(info.pImageMemoryBarriers, info.imageMemoryBarrierCount), waits);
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
  note_barrier(device, cmd, {from, to}, std::span(memory, memory_count),
               std::span(buffers, buffer_count), std::span(images, image_count), false);
  device.next.CmdPipelineBarrier(cmd, from, to, flags, memory_count, memory, buffer_count, buffers,
                                 image_count, images);
}

void CmdPipelineBarrier2(VkCommandBuffer cmd, const VkDependencyInfo* info) {
  HookedDevice& device = device_of(cmd);
  note_barrier(device, cmd, *info, false);
  device.next.CmdPipelineBarrier2(cmd, info);
}

void CmdWaitEvents(VkCommandBuffer cmd, uint32_t count, const VkEvent* events,
                   VkPipelineStageFlags from, VkPipelineStageFlags to, uint32_t memory_count,
                   const VkMemoryBarrier* memory, uint32_t buffer_count,
                   const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                   const VkImageMemoryBarrier* images) {
  HookedDevice& device = device_of(cmd);
  note_barrier(device, cmd, {from, to}, std::span(memory, memory_count),
               std::span(buffers, buffer_count), std::span(images, image_count), true);
  device.next.CmdWaitEvents(cmd, count, events, from, to, memory_count, memory, buffer_count,
                            buffers, image_count, images);
}

void CmdWaitEvents2(VkCommandBuffer cmd, uint32_t count, const VkEvent* events,
                    const VkDependencyInfo* infos) {
  HookedDevice& device = device_of(cmd);
  for (const VkDependencyInfo& info : std::span(infos, count))
    note_barrier(device, cmd, info, true);
  device.next.CmdWaitEvents2(cmd, count, events, infos);
}

}  // namespace vkr::layer
