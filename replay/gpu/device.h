// A logical device, and synchronous submission of commands to its queue.
#pragma once

#include <functional>
#include <memory>

#include "common/os/files.h"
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
  // Resets the command buffer and begins to record it.
  void begin(VkCommandBufferUsageFlags usage) const;
  VkCommandBuffer handle() const { return cmd_; }

 private:
  Owned<VkCommandPool> pool_;
  VkCommandBuffer cmd_ = VK_NULL_HANDLE;
};

// Each function may be empty.
struct DeviceObserver {
  // Is called with true before each submission, and with false once that has ended with the device
  // intact.
  std::function<void(bool is_running)> submission;
  // Is called before and after the driver compiles a pipeline.
  std::function<void(bool is_running)> compilation;
};

// A logical device with a single queue, from a family that supports compute.
class Device {
 public:
  Device(const PhysicalDevice& physical, Features features, uint32_t family,
         DeviceObserver observer = {});

  VkDevice handle() const { return handle_.get(); }
  const PhysicalDevice& physical() const { return physical_; }
  const Features& features() const { return features_; }
  uint32_t family() const { return family_; }

  // Records commands, submits them and waits for them. Barriers make all earlier writes visible to
  // the commands, and the commands' writes visible to the host. `chain` is the pNext of the
  // VkSubmitInfo.
  void run(const Record& record, const void* chain = nullptr) const;
  // Submits a command buffer that is already recorded, and waits for it. Returns the seconds that
  // took.
  double submit(VkCommandBuffer cmd, const void* chain) const;
  VkQueue queue() const { return queue_; }
  // Several threads may call this at once.
  Owned<VkPipeline> compile(const VkComputePipelineCreateInfo& info, VkPipelineCache cache) const;
  // The folder for each SharedCache. It may be empty.
  Path cache_folder;

  // The next three keep submissions short, because the kernel resets a GPU whose submission takes
  // too long. They are for use inside run(), where no pipeline needs to stay bound.
  //
  // Submits what `cmd` holds so far, and returns how many seconds that took. Recording then goes on
  // after a barrier.
  double submit_so_far(VkCommandBuffer cmd) const;
  // Must precede each command that copies, fills or scans memory in bulk. It calls submit_so_far()
  // if the submission would otherwise move too many bytes.
  void count_transfer(VkCommandBuffer cmd, uint64_t size_bytes) const;
  // Leaves the transfers so far out of that count, for a caller that has measured their time.
  void forget_transfers() const { transfer_bytes_ = 0; }

  double longest_submission_s() const { return longest_submission_s_; }
  void forget_longest_submission() const { longest_submission_s_ = 0; }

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
  DeviceObserver observer_;
  mutable uint64_t transfer_bytes_ = 0;
  mutable double longest_submission_s_ = 0;
};

// Records a barrier after which all earlier dispatches and transfers have finished, and their
// writes are visible to all later ones.
void record_barrier(VkCommandBuffer cmd);
// Records the lighter barrier that ends a measured dispatch. It orders only dispatches.
void record_dispatch_barrier(VkCommandBuffer cmd);

}  // namespace vkr::gpu
