#include "layer/gpu/readback.h"

#include <utility>

#include "layer/base/messages.h"
#include "layer/gpu/barrier.h"
#include "layer/state/device.h"

namespace vkr::layer {

Readback::Readback(Device& device, uint32_t family,
                   const std::function<void(VkCommandBuffer)>& record,
                   std::function<void(Outcome)> on_done,
                   std::function<void(const std::string&)> on_failure)
    : device_(device), on_done_(std::move(on_done)), on_failure_(std::move(on_failure)) {
  const DeviceFunctions& next = device.next;
  event_ = VKR_CREATE(next, device.handle, Event,
                      VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  fence_ = VKR_CREATE(next, device.handle, Fence,
                      VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                     family};
  pool_ = VKR_CREATE(next, device.handle, CommandPool, pool);
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool_.get(),
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  expect_success(next.AllocateCommandBuffers(device.handle, &allocation, &cmd_),
                 "vkAllocateCommandBuffers");
  expect_success(device.set_loader_data(device.handle, cmd_), "vkSetDeviceLoaderData");
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  expect_success(next.BeginCommandBuffer(cmd_, &begin), "vkBeginCommandBuffer");
  record(cmd_);
  record_full_barrier(device, cmd_);
  next.CmdSetEvent(cmd_, event_.get(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  expect_success(next.EndCommandBuffer(cmd_), "vkEndCommandBuffer");
}

void Readback::submitted(VkQueue queue, VkResult result) noexcept {
  submit_result_ = result;
  // If this submission fails, the fence never signals and the readback's objects last as long as
  // the device.
  if (result == VK_SUCCESS) device_.next.QueueSubmit(queue, 0, nullptr, fence_.get());
}

bool Readback::poll() noexcept {
  const bool submitted = submit_result_ == VK_SUCCESS;
  const VkResult fence =
      submitted ? device_.next.GetFenceStatus(device_.handle, fence_.get()) : submit_result_;
  if (settled_) return fence != VK_NOT_READY;
  try {
    if (submit_result_ != VK_ERROR_DEVICE_LOST) expect_success(submit_result_, "vkQueueSubmit");
    const VkResult event = device_.next.GetEventStatus(device_.handle, event_.get());
    if (event == VK_EVENT_SET || (event == VK_EVENT_RESET && fence == VK_SUCCESS)) {
      on_done_(event == VK_EVENT_SET ? kRan : kRanNothing);
      settled_ = true;
    } else if (event == VK_ERROR_DEVICE_LOST || fence == VK_ERROR_DEVICE_LOST) {
      on_done_(kDeviceLost);
      settled_ = true;
    } else if (event < 0 || fence != VK_NOT_READY) {
      throw Error::could_not("the device did not finish the submission ({})",
                             enum_name("VkResult", event < 0 ? event : fence));
    } else if (is_stuck && is_stuck()) {
      on_done_(kStuck);
      settled_ = true;
    }
  } catch (const std::exception& error) {
    abandon(error.what());
  }
  return fence != VK_NOT_READY;
}

void Readback::abandon(const std::string& reason) noexcept {
  if (std::exchange(settled_, true)) return;
  try {
    on_failure_(reason);
  } catch (const std::exception& error) {
    report_failure(error.what());
  }
}

}  // namespace vkr::layer
