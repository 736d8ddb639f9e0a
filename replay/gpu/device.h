// A logical device, and synchronous submission of commands to its queue.
#pragma once

#include <functional>
#include <memory>

#include "replay/gpu/features.h"

namespace vkr::gpu {

constexpr const char* kStatisticsFeature =
    "VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR.pipelineExecutableInfo";

// A function that records commands into a command buffer.
using Record = std::function<void(VkCommandBuffer)>;

// A primary command buffer with its own pool.
class CommandBuffer {
 public:
  CommandBuffer(VkDevice device, uint32_t family);

  // Resets the command buffer, records `commands` into it and returns it ready for submission.
  VkCommandBuffer record(const Record& commands, VkCommandBufferUsageFlags usage) const;

 private:
  Owned<VkCommandPool> pool_;
  VkCommandBuffer cmd_ = VK_NULL_HANDLE;
};

// A logical device with a single queue, from a family that supports compute.
class Device {
 public:
  Device(const PhysicalDevice& physical, Features features, uint32_t family);

  VkDevice handle() const { return handle_.get(); }
  const PhysicalDevice& physical() const { return physical_; }
  const Features& features() const { return features_; }
  uint32_t family() const { return family_; }

  // Records commands, submits them and waits for them. Barriers make all earlier writes visible to
  // the commands, and the commands' writes visible to the host. `chain` is the pNext of the
  // VkSubmitInfo.
  void run(const Record& record, const void* chain = nullptr) const;
  // Submits a command buffer that is already recorded, and waits for it.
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

// Records a barrier after which all earlier dispatches and transfers have finished, and their
// writes are visible to all later ones.
void record_barrier(VkCommandBuffer cmd);

}  // namespace vkr::gpu
