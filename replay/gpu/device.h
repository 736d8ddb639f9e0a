#pragma once

#include <functional>
#include <memory>

#include "replay/gpu/features.h"

namespace vkr::gpu {

constexpr const char* kStatisticsFeature =
    "VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR.pipelineExecutableInfo";

using Record = std::function<void(VkCommandBuffer)>;

class CommandBuffer {
 public:
  CommandBuffer(VkDevice device, uint32_t family);

  // Replaces what it held.
  VkCommandBuffer record(const Record& commands, VkCommandBufferUsageFlags usage) const;

 private:
  Owned<VkCommandPool> pool_;
  VkCommandBuffer cmd_ = VK_NULL_HANDLE;
};

// A device with one queue, of a family that computes.
class Device {
 public:
  Device(const PhysicalDevice& physical, Features features, uint32_t family);

  VkDevice handle() const { return handle_.get(); }
  const PhysicalDevice& physical() const { return physical_; }
  const Features& features() const { return features_; }
  uint32_t family() const { return family_; }

  // Records, submits and waits. The commands see all earlier work, and the host sees theirs.
  // `chain` extends the VkSubmitInfo.
  void run(const Record& record, const void* chain = nullptr) const;
  // Submits, and waits.
  void submit(VkCommandBuffer cmd, const void* chain) const;
  VkQueue queue() const { return queue_; }

 private:
  struct Destroy {
    void operator()(VkDevice device) const { vk.DestroyDevice(device, nullptr); }
  };

  const PhysicalDevice& physical_;
  Features features_;
  uint32_t family_;
  std::unique_ptr<VkDevice_T, Destroy> handle_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::optional<CommandBuffer> cmd_;
  Owned<VkFence> fence_;
};

// All earlier commands finish, and what they wrote is visible to all later ones.
void record_barrier(VkCommandBuffer cmd);

}  // namespace vkr::gpu
