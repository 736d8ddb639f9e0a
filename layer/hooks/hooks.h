// What all hooks share. The structs here join the tracked state of a device or a command buffer
// with the state of each feature of the layer (capture, profile and so on). The features do not
// know of each other or of this folder. A new feature adds its members here, and its calls to the
// hooks.
#pragma once

#include <string_view>
#include <type_traits>

#include "layer/base/settings.h"
#include "layer/capture/candidates.h"
#include "layer/gpu/readback_thread.h"
#include "layer/profile/profiler.h"
#include "layer/profile/submission_log.h"
#include "layer/state/device.h"
#include "layer/trace/tracer.h"
#include "layer/trace/validation.h"

namespace vkr::layer {

struct HookedCommandBuffer {
  explicit HookedCommandBuffer(const CommandPool& pool)
      : recording(pool.family, pool.is_protected) {}

  void reset(VkCommandBufferUsageFlags usage = 0) {
    recording.reset(usage);
    recording.next_dispatch_object = 0;
    candidates.reset();
    timing.reset();
    turn.reset();
    work = {};
  }

  void execute(HookedCommandBuffer& secondary) {
    candidates.execute(secondary.candidates, recording.commands().size());
    recording.execute(secondary.recording);
    timing.execute(secondary.timing);
    work.add(secondary.work);
  }

  Recording recording;
  CaptureCandidates candidates;
  CommandBufferTiming timing;
  // With VKREPLAY_ALTERNATE, the folder for the dispatches that are being timed together.
  std::optional<uint32_t> turn;
  WorkHash work;  // With VKREPLAY_SUBMISSIONS.
};

struct HookedDevice : Device {
  HookedCommandBuffer& command_buffer(VkCommandBuffer cmd) const {
    return expect_tracked(command_buffers.find(cmd), "command buffer");
  }
  Recording& recording(VkCommandBuffer cmd) const { return command_buffer(cmd).recording; }
  // For a ValidationSubject in a command that sets state for dispatches, if `is_for_compute`.
  uint64_t next_dispatch(VkCommandBuffer cmd, bool is_for_compute = true) const {
    HookedCommandBuffer* buffer =
        settings().validates() && is_for_compute ? command_buffers.find(cmd) : nullptr;
    return buffer != nullptr ? next_dispatch_object(buffer->recording) : 0;
  }

  bool replaces = false;  // VKREPLAY_REPLACE is set, and its folder is not tied to another device.

  // The order of destruction matters, and is the reverse of this one. Readbacks use the profiler
  // and the copies of command buffers, and command buffers return their query pools to the
  // profiler.
  Tracer tracer;
  PlanCache plans;
  static constexpr uint64_t kKeptStagingBytes = 256 << 20;
  StagingPool staging_pool{kKeptStagingBytes, [this](uint64_t size_bytes) {
                             return std::make_shared<StagingBlock>(*this, size_bytes);
                           }};
  NanFilter nan_filter{*this};
  Profiler profiler{*this, readbacks};
  HandleMap<VkCommandBuffer, HookedCommandBuffer> command_buffers;
  ReadbackThread readbacks;
};

// The first word of a dispatchable object points to the loader's dispatch table. An instance shares
// one table with its physical devices, and a device shares one with its queues and command buffers.
inline void* dispatch_key(const void* object) { return *static_cast<void* const*>(object); }

inline HandleMap<void*, HookedDevice>& devices() {
  static auto* const value = new HandleMap<void*, HookedDevice>();
  return *value;
}
// `object` is a VkDevice, a VkQueue or a VkCommandBuffer.
inline HookedDevice& device_of(const void* object) { return *devices().find(dispatch_key(object)); }

// Declares each hook, with the name of its Vulkan function less the "vk".
#define VKR_DECLARE(name, suffix) std::remove_pointer_t<PFN_vk##name> name;
VKR_DEVICE_HOOKS(VKR_DECLARE)
VKR_TRACE_HOOKS(VKR_DECLARE)
#undef VKR_DECLARE

// Returns the hook for a function of VKR_WORK_HOOKS, or null for any other name.
PFN_vkVoidFunction work_hook(std::string_view name);

}  // namespace vkr::layer
