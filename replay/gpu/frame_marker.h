#pragma once

#include "replay/gpu/device.h"

namespace vkr::gpu {

// Makes submissions into frames, for tools that capture by the frame: by VK_EXT_frame_boundary, or
// else by presenting to a swapchain that has no window.
class FrameMarker {
 public:
  // What the instance and the device should enable.
  static std::set<std::string> extras();

  FrameMarker(const Instance& instance, const Device& device);

  const char* method() const { return surface_ ? "a headless swapchain" : "VK_EXT_frame_boundary"; }
  void run_frame(const Record& record);

 private:
  struct Surface {
    explicit Surface(VkInstance owner);
    Surface(const Surface&) = delete;
    Surface& operator=(const Surface&) = delete;
    ~Surface() { vk.DestroySurfaceKHR(instance, handle, nullptr); }
    VkInstance instance;
    VkSurfaceKHR handle = VK_NULL_HANDLE;
  };

  const Device& device_;
  uint64_t frame_ = 0;
  std::optional<Surface> surface_;
  Owned<VkSwapchainKHR> swapchain_;
  std::vector<VkImage> images_;
};

}  // namespace vkr::gpu
