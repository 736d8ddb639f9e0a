#include "replay/gpu/device.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/deadline.h"
#include "common/vulkan/dispatch_barrier.h"

namespace vkr::gpu {
namespace {

void record_barrier_to(VkCommandBuffer cmd, VkPipelineStageFlags stages, VkAccessFlags access) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, access};
  vk.CmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                        stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

CommandBuffer::CommandBuffer(VkDevice device, uint32_t family) {
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
  pool_ = VKR_CREATE(vk, device, CommandPool, pool);
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool_.get(),
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  expect_success(vk.AllocateCommandBuffers(device, &allocation, &cmd_), "vkAllocateCommandBuffers");
}

void CommandBuffer::begin(VkCommandBufferUsageFlags usage) const {
  expect_success(vk.ResetCommandBuffer(cmd_, 0), "vkResetCommandBuffer");
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage};
  expect_success(vk.BeginCommandBuffer(cmd_, &info), "vkBeginCommandBuffer");
}

VkCommandBuffer CommandBuffer::record(const Record& commands,
                                      VkCommandBufferUsageFlags usage) const {
  begin(usage);
  commands(cmd_);
  expect_success(vk.EndCommandBuffer(cmd_), "vkEndCommandBuffer");
  return cmd_;
}

Device::Device(const PhysicalDevice& physical, Features features, uint32_t family,
               DeviceObserver observer)
    : physical_(physical),
      features_(std::move(features)),
      family_(family),
      observer_(std::move(observer)) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family_, 1, &priority};
  const std::vector<const char*> extensions = features_.extensions();
  VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, features_.chain(), 0, 1, &queue};
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  VkDevice device = VK_NULL_HANDLE;
  expect_success(vk.CreateDevice(physical.handle, &info, nullptr, &device), "vkCreateDevice");
  handle_.reset(device);
  vk.GetDeviceQueue(device, family_, 0, &queue_);

  // RADV's null device can only compile shaders. It has neither memory nor fences.
  if (physical.memory.memoryTypeCount == 0) return;
  cmd_.emplace(device, family_);
  fence_ = VKR_CREATE(vk, device, Fence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
}

void Device::run(const Record& record, const void* chain) const {
  const auto commands = [&](VkCommandBuffer cmd) {
    record_barrier(cmd);
    record(cmd);
    record_barrier_to(cmd, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  };
  submit(cmd_.value().record(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT), chain);
}

double Device::submit(VkCommandBuffer cmd, const void* chain) const {
  expect_success(vk.ResetFences(handle(), 1, fence_.address()), "vkResetFences");
  VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO, chain};
  submit.commandBufferCount = 1;
  submit.pCommandBuffers = &cmd;
  const auto expect_no_failure = [&](VkResult result, const char* call) {
    if (observer_.submission && result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST)
      observer_.submission(false);
    expect_success(result, call);
  };
  if (observer_.submission) observer_.submission(true);
  const Deadline stopwatch;
  expect_no_failure(vk.QueueSubmit(queue_, 1, &submit, fence_.get()), "vkQueueSubmit");
  // The wait has no timeout, because this process could not clean up after a GPU hang. The client
  // process detects the hang and ends this one.
  expect_no_failure(vk.WaitForFences(handle(), 1, fence_.address(), VK_TRUE, UINT64_MAX),
                    "vkWaitForFences");
  const double time_s = stopwatch.elapsed_s();
  if (observer_.submission) observer_.submission(false);
  longest_submission_s_ = std::max(longest_submission_s_, time_s);
  transfer_bytes_ = 0;
  return time_s;
}

Owned<VkPipeline> Device::compile(const VkComputePipelineCreateInfo& info,
                                  VkPipelineCache cache) const {
  VkPipeline pipeline = VK_NULL_HANDLE;
  if (observer_.compilation) observer_.compilation(true);
  const VkResult result = vk.CreateComputePipelines(handle(), cache, 1, &info, nullptr, &pipeline);
  if (observer_.compilation) observer_.compilation(false);
  expect_success(result, "vkCreateComputePipelines");
  return {handle(), pipeline, vk.DestroyPipeline};
}

double Device::submit_so_far(VkCommandBuffer cmd) const {
  expect_success(vk.EndCommandBuffer(cmd), "vkEndCommandBuffer");
  const double time_s = submit(cmd, nullptr);
  cmd_.value().begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  record_barrier(cmd);
  return time_s;
}

void Device::count_transfer(VkCommandBuffer cmd, uint64_t size_bytes) const {
  // This takes half a second over a slow PCIe link of 1 GB/s.
  constexpr uint64_t kMaxTransferBytes = 512 << 20;
  if (transfer_bytes_ > 0 && transfer_bytes_ + size_bytes > kMaxTransferBytes &&
      cmd == cmd_.value().handle())
    submit_so_far(cmd);
  transfer_bytes_ += size_bytes;
}

void record_dispatch_barrier(VkCommandBuffer cmd) {
  vk.CmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &kDispatchBarrier, 0, nullptr,
                        0, nullptr);
}

void record_barrier(VkCommandBuffer cmd) {
  record_barrier_to(cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                        VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT |
                        VK_ACCESS_TRANSFER_WRITE_BIT);
}

}  // namespace vkr::gpu
