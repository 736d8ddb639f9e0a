// Hooks for commands other than dispatches that take GPU time. They are hooked only for a sequence,
// for a trace, and for a profile, which keeps their time apart from that of dispatches.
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
    if (settings().records_commands())
      add_work<member>(device, device.recording(cmd), arguments...);
  });
  (device.next.*member)(cmd, arguments...);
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

}  // namespace vkr::layer
