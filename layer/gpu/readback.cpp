#include "layer/gpu/readback.h"

#include <algorithm>
#include <utility>

#include "layer/base/messages.h"
#include "layer/gpu/barrier.h"

namespace vkr::layer {
namespace {

ReadbackObjects make_readback_objects(const Device& device, uint32_t family) {
  const DeviceFunctions& next = device.next;
  ReadbackObjects objects{family};
  objects.event = VKR_CREATE(next, device.handle, Event,
                             VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  objects.fence = VKR_CREATE(next, device.handle, Fence,
                             VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                     family};
  objects.pool = VKR_CREATE(next, device.handle, CommandPool, pool);
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, objects.pool.get(),
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  expect_success(next.AllocateCommandBuffers(device.handle, &allocation, &objects.cmd),
                 "vkAllocateCommandBuffers");
  expect_success(device.set_loader_data(device.handle, objects.cmd), "vkSetDeviceLoaderData");
  return objects;
}

std::list<ReadbackObjects> take_readback_objects(Device& device, uint32_t family) {
  std::list<ReadbackObjects> taken;
  const std::lock_guard lock(device.spare_readbacks_mutex);
  std::list<ReadbackObjects>& spares = device.spare_readbacks;
  if (const auto spare = std::ranges::find(spares, family, &ReadbackObjects::family);
      spare != spares.end())
    taken.splice(taken.end(), spares, spare);
  else
    taken.push_back(make_readback_objects(device, family));
  return taken;
}

void keep_readback_objects(Device& device, std::list<ReadbackObjects>& used) {
  const DeviceFunctions& next = device.next;
  const ReadbackObjects& objects = used.front();
  if (next.ResetCommandPool(device.handle, objects.pool.get(), 0) != VK_SUCCESS ||
      next.ResetEvent(device.handle, objects.event.get()) != VK_SUCCESS ||
      next.ResetFences(device.handle, 1, objects.fence.address()) != VK_SUCCESS)
    return;
  const std::lock_guard lock(device.spare_readbacks_mutex);
  device.spare_readbacks.splice(device.spare_readbacks.end(), used);
}

}  // namespace

Readback::Readback(Device& device, uint32_t family,
                   const std::function<void(VkCommandBuffer)>& record,
                   std::function<void(Outcome)> on_done,
                   std::function<void(const std::string&)> on_failure)
    : device_(device),
      on_done_(std::move(on_done)),
      on_failure_(std::move(on_failure)),
      objects_(take_readback_objects(device, family)) {
  const DeviceFunctions& next = device.next;
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  expect_success(next.BeginCommandBuffer(cmd(), &begin), "vkBeginCommandBuffer");
  record(cmd());
  record_full_barrier(device, cmd());
  next.CmdSetEvent(cmd(), objects_.front().event.get(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  expect_success(next.EndCommandBuffer(cmd()), "vkEndCommandBuffer");
}

void Readback::submitted(VkQueue queue, VkResult result) noexcept {
  submit_result_ = result;
  // If this submission fails, the fence never signals and the readback's objects last as long as
  // the device.
  if (result == VK_SUCCESS)
    device_.next.QueueSubmit(queue, 0, nullptr, objects_.front().fence.get());
}

bool Readback::poll() noexcept {
  const VkResult fence =
      submit_result_ == VK_SUCCESS
          ? device_.next.GetFenceStatus(device_.handle, objects_.front().fence.get())
          : submit_result_;
  if (!settled_) try_to_settle(fence);
  if (fence == VK_SUCCESS) keep_readback_objects(device_, objects_);
  return fence != VK_NOT_READY;
}

void Readback::try_to_settle(VkResult fence) noexcept {
  try {
    if (submit_result_ != VK_ERROR_DEVICE_LOST) expect_success(submit_result_, "vkQueueSubmit");
    const VkResult event =
        device_.next.GetEventStatus(device_.handle, objects_.front().event.get());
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
