// Barriers, and work other than dispatches. Only a profile hooks them, to know where they are.
#include "layer/device.h"

namespace vkr::layer {
namespace {

// A barrier's time counts as that of the dispatch after it.
template <bool is_barrier, auto member, typename... Arguments>
VKAPI_ATTR void VKAPI_CALL between_dispatches(VkCommandBuffer cmd, Arguments... arguments) {
  Device& device = device_of(cmd);
  device.guarded([&] {
    Recording& recording = device.recording(cmd);
    device.profiler.end_overlap(cmd, recording);
    if (!is_barrier) recording.follows_dispatch = false;
  });
  (device.next.*member)(cmd, arguments...);
}

}  // namespace

PFN_vkVoidFunction work_hook(std::string_view name) {
#define VKR_FIND(function, suffix, is_barrier)                                 \
  if (name == "vk" #function || name == "vk" #function suffix)                 \
    return reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##function>( \
        between_dispatches<is_barrier, &DeviceFunctions::function>));
#define VKR_FIND_WORK(function, suffix) VKR_FIND(function, suffix, false)
#define VKR_FIND_BARRIER(function, suffix) VKR_FIND(function, suffix, true)
  VKR_WORK_HOOKS(VKR_FIND_WORK)
  VKR_BARRIER_HOOKS(VKR_FIND_BARRIER)
  return nullptr;
}

}  // namespace vkr::layer
