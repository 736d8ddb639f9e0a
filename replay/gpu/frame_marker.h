// Groups submissions into frames, for debuggers and profilers that capture a frame at a time.
#pragma once

#include "replay/gpu/device.h"

namespace vkr::gpu {

// Marks the end of each frame with VK_EXT_frame_boundary. If the device lacks that extension, it
// presents to a swapchain on a headless surface instead.
class FrameMarker {
 public:
  // The extensions and features to enable on the instance and the device, where they are supported.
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
