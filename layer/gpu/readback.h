// Lets the layer find out, without blocking the application, that submitted GPU work is done.
#pragma once

#include <functional>
#include <string>

#include "layer/state/device.h"

namespace vkr::layer {

// A command buffer that the layer inserts into one of the application's submissions, with a
// callback that runs on the host after the GPU has executed it.
class Readback {
 public:
  enum Outcome {
    kRan,
    // The driver finished the submission without executing it, as Mesa's drm-shim does.
    kRanNothing,
    kDeviceLost,
    // `is_stuck` has returned true.
    kStuck,
  };

  // `record` records the commands. `on_done` is called when they and all earlier commands have
  // finished, or are known never to run. `on_failure` is called with a reason if neither happens,
  // or if `on_done` throws.
  Readback(Device& device, uint32_t family, const std::function<void(VkCommandBuffer)>& record,
           std::function<void(Outcome)> on_done,
           std::function<void(const std::string&)> on_failure);

  VkCommandBuffer cmd() const { return objects_.front().cmd; }
  // Call this right after the submission that holds cmd(), in the same hook, while this thread
  // still holds the Queue's mutex.
  void submitted(VkQueue queue, VkResult result) noexcept;

  // Calls a callback if the outcome is known. Returns whether the GPU has finished with this
  // readback's objects. The readback must then be destroyed.
  bool poll() noexcept;
  // Calls `on_failure`, unless the readback is settled.
  void abandon(const std::string& reason) noexcept;
  // Whether `on_done` has returned or `on_failure` has been called.
  bool settled() const { return settled_; }

  // If set, this is called now and then while the commands have not finished.
  std::function<bool()> is_stuck;

 private:
  void try_to_settle(VkResult fence) noexcept;

  Device& device_;
  std::function<void(Outcome)> on_done_;
  std::function<void(const std::string&)> on_failure_;
  // It has one element, which moves to and from Device::spare_readbacks without an allocation.
  std::list<ReadbackObjects> objects_;
  VkResult submit_result_ = VK_SUCCESS;
  bool settled_ = false;
};

}  // namespace vkr::layer
