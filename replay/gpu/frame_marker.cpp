#include "replay/gpu/frame_marker.h"

#include "common/base/error.h"

namespace vkr::gpu {
namespace {

constexpr const char* kBoundaryFeature = "VkPhysicalDeviceFrameBoundaryFeaturesEXT.frameBoundary";
constexpr uint32_t kFrameEnd = 1;

}  // namespace

std::set<std::string> FrameMarker::extras() {
  return {kBoundaryFeature, "VK_KHR_surface", "VK_EXT_headless_surface", "VK_KHR_swapchain"};
}

FrameMarker::Surface::Surface(VkInstance owner) : instance(owner) {
  const VkHeadlessSurfaceCreateInfoEXT info{VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT};
  expect_success(vk.CreateHeadlessSurfaceEXT(instance, &info, nullptr, &handle),
                 "vkCreateHeadlessSurfaceEXT");
}

FrameMarker::FrameMarker(const Instance& instance, const Device& device) : device_(device) {
  if (device.features().enabled(kBoundaryFeature)) return;
  VkPhysicalDevice physical = device.physical().handle;
  VkBool32 can_present = VK_FALSE;
  if (device.features().enabled("VK_EXT_headless_surface") &&
      device.features().enabled("VK_KHR_swapchain"))
    vk.GetPhysicalDeviceSurfaceSupportKHR(physical, device.family(),
                                          surface_.emplace(instance.handle()).handle, &can_present);
  if (can_present == VK_FALSE)
    throw Error::could_not(
        "--frames needs VK_EXT_frame_boundary or VK_EXT_headless_surface, and {} has neither{}",
        device.physical().description(),
        device.physical().draws(device.family()) ? ""
                                                 : " on its compute queue; try --queue graphics");
  VkSurfaceCapabilitiesKHR capabilities;
  expect_success(
      vk.GetPhysicalDeviceSurfaceCapabilitiesKHR(physical, surface_->handle, &capabilities),
      "vkGetPhysicalDeviceSurfaceCapabilitiesKHR");
  const VkSurfaceFormatKHR format =
      enumerate<VkSurfaceFormatKHR>([&](auto... out) {
        vk.GetPhysicalDeviceSurfaceFormatsKHR(physical, surface_->handle, out...);
      }).at(0);
  VkSwapchainCreateInfoKHR info{VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                nullptr,
                                0,
                                surface_->handle,
                                capabilities.minImageCount,
                                format.format,
                                format.colorSpace,
                                capabilities.minImageExtent,
                                1,
                                VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
  info.preTransform = capabilities.currentTransform;
  info.compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR;
  info.presentMode = VK_PRESENT_MODE_FIFO_KHR;
  swapchain_ = VKR_CREATE(vk, device.handle(), SwapchainKHR, info);
  images_ = enumerate<VkImage>(
      [&](auto... out) { vk.GetSwapchainImagesKHR(device.handle(), swapchain_.get(), out...); });
}

void FrameMarker::run_frame(const Record& record) {
  const newer::FrameBoundaryEXT boundary{.flags = kFrameEnd, .frameID = frame_++};
  if (!surface_) return device_.run(record, &boundary);
  // The host waits for every step, so no semaphore is needed.
  const auto fence = VKR_CREATE(vk, device_.handle(), Fence,
                                VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  uint32_t index = 0;
  expect_success(vk.AcquireNextImageKHR(device_.handle(), swapchain_.get(), UINT64_MAX,
                                        VK_NULL_HANDLE, fence.get(), &index),
                 "vkAcquireNextImageKHR");
  expect_success(vk.WaitForFences(device_.handle(), 1, fence.address(), VK_TRUE, UINT64_MAX),
                 "vkWaitForFences");
  device_.run([&](VkCommandBuffer cmd) {
    record(cmd);
    const VkImageMemoryBarrier to_present{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          nullptr,
                                          0,
                                          0,
                                          VK_IMAGE_LAYOUT_UNDEFINED,
                                          VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
                                          VK_QUEUE_FAMILY_IGNORED,
                                          VK_QUEUE_FAMILY_IGNORED,
                                          images_[index],
                                          {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vk.CmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                          &to_present);
  });
  const VkPresentInfoKHR present{
      VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 0, nullptr, 1, swapchain_.address(), &index};
  expect_success(vk.QueuePresentKHR(device_.queue(), &present), "vkQueuePresentKHR");
  expect_success(vk.QueueWaitIdle(device_.queue()), "vkQueueWaitIdle");
}

}  // namespace vkr::gpu
