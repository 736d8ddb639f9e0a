// Hooks for the calls from which an application learns that work is done, and for those with which
// it lets work start.
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"

namespace vkr::layer {
namespace {

// `tell` says what the application has learned, for a trace.
template <typename Tell>
void trace_wait(HookedDevice& device, Tell tell) {
  if (settings().traces()) device.guarded([&] { device.tracer.host_has_waited(tell); });
}

// The application may exit right after a wait, so finished captures and times are written first.
template <typename Tell>
VkResult after_wait(HookedDevice& device, VkResult result, Tell tell) {
  if (result == VK_SUCCESS) {
    ++device.waits;
    trace_wait(device, tell);
  }
  if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST) device.readbacks.wait_for_callbacks();
  if (result == VK_SUCCESS && settings().profiles())
    device.guarded([&] { device.profiler.collect(); });
  return result;
}

}  // namespace

VkResult QueueWaitIdle(VkQueue queue) {
  HookedDevice& device = device_of(queue);
  return after_wait(device, device.next.QueueWaitIdle(queue), [&](Completion& completion) {
    completion.is_idle(device.identity(device.queue(queue)));
  });
}

VkResult DeviceWaitIdle(VkDevice handle) {
  HookedDevice& device = device_of(handle);
  return after_wait(device, device.next.DeviceWaitIdle(handle),
                    [](Completion& completion) { completion.is_idle(std::nullopt); });
}

// A wait for any one of several fences or semaphores counts as a wait for all.
VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence* fences, VkBool32 all,
                       uint64_t timeout) {
  HookedDevice& device = device_of(handle);
  return after_wait(device, device.next.WaitForFences(handle, count, fences, all, timeout),
                    [&](Completion& completion) {
                      for (VkFence fence : std::span(fences, count))
                        completion.has_signalled(handle_number(fence));
                    });
}

VkResult GetFenceStatus(VkDevice handle, VkFence fence) {
  HookedDevice& device = device_of(handle);
  return after_wait(device, device.next.GetFenceStatus(handle, fence), [&](Completion& completion) {
    completion.has_signalled(handle_number(fence));
  });
}

VkResult WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  HookedDevice& device = device_of(handle);
  return after_wait(
      device, device.next.WaitSemaphores(handle, info, timeout), [&](Completion& completion) {
        for (uint32_t i = 0; i < info->semaphoreCount; ++i)
          completion.has_reached({handle_number(info->pSemaphores[i]), info->pValues[i]});
      });
}

VkResult GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, uint64_t* value) {
  HookedDevice& device = device_of(handle);
  return after_wait(device, device.next.GetSemaphoreCounterValue(handle, semaphore, value),
                    [&](Completion& completion) {
                      completion.has_value({handle_number(semaphore), *value});
                    });
}

VkResult GetEventStatus(VkDevice handle, VkEvent event) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.GetEventStatus(handle, event);
  if (result == VK_EVENT_SET)
    trace_wait(device,
               [&](Completion& completion) { completion.has_signalled(handle_number(event)); });
  return result;
}

VkResult SetEvent(VkDevice handle, VkEvent event) {
  HookedDevice& device = device_of(handle);
  device.guarded([&] { device.tracer.host_signals(std::nullopt); });
  return device.next.SetEvent(handle, event);
}

VkResult SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo* info) {
  HookedDevice& device = device_of(handle);
  device.guarded([&] {
    device.tracer.host_signals(SemaphoreValue{handle_number(info->semaphore), info->value});
  });
  return device.next.SignalSemaphore(handle, info);
}

}  // namespace vkr::layer
