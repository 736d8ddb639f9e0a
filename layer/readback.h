#pragma once

#include <functional>
#include <string>

#include "common/vulkan/owned.h"

namespace vkr::layer {

struct Device;

// A command buffer of ours that follows the application's in its submission, and something to do on
// the host once it has run.
class Readback {
 public:
  enum Outcome {
    kRan,
    kRanNothing,  // A stand-in, such as Mesa's drm-shim, finishes submissions without running them.
    kDeviceLost,
  };

  // `record` adds commands. `deliver` runs when they and all before them are done or never will be.
  // `give_up` is told why if it comes to neither, or `deliver` throws.
  Readback(Device& device, uint32_t family, const std::function<void(VkCommandBuffer)>& record,
           std::function<void(Outcome)> deliver, std::function<void(const std::string&)> give_up);

  VkCommandBuffer cmd() const { return cmd_; }
  // Call right after the submission that holds cmd(), while the queue is still the caller's.
  void submitted(VkQueue queue, VkResult result) noexcept;

  // Delivers if the time has come. Returns whether the GPU is done with our objects.
  bool poll() noexcept;
  void abandon(const std::string& reason) noexcept;
  bool settled() const { return settled_; }

 private:
  Device& device_;
  std::function<void(Outcome)> deliver_;
  std::function<void(const std::string&)> give_up_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer cmd_ = VK_NULL_HANDLE;
  // The event says that the data is there, no later than the application can learn of it. The fence
  // may come much later: it also waits for the rest of the submission.
  Owned<VkEvent> event_;
  Owned<VkFence> fence_;
  VkResult submit_result_ = VK_SUCCESS;
  bool settled_ = false;
};

}  // namespace vkr::layer
