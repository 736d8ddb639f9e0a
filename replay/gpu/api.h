// Pointers to the Vulkan functions that replay calls. The Vulkan loader is opened only when a
// device is needed. Commands that need no device therefore work without the loader, and `doctor`
// can report that it is missing.
#pragma once

#include <vulkan/vulkan_core.h>

#include <vector>

#include "common/vulkan/owned.h"
#include "common/vulkan/tables.h"

#define VKR_GLOBAL_FUNCTIONS(X)       \
  X(CreateInstance)                   \
  X(EnumerateInstanceVersion)         \
  X(EnumerateInstanceLayerProperties) \
  X(EnumerateInstanceExtensionProperties)

#define VKR_INSTANCE_FUNCTIONS(X)                                  \
  X(DestroyInstance)                                               \
  X(EnumeratePhysicalDevices)                                      \
  X(EnumerateDeviceExtensionProperties)                            \
  X(GetPhysicalDeviceProperties)                                   \
  X(GetPhysicalDeviceProperties2)                                  \
  X(GetPhysicalDeviceFeatures2)                                    \
  X(GetPhysicalDeviceMemoryProperties)                             \
  X(GetPhysicalDeviceQueueFamilyProperties)                        \
  X(CreateDevice)                                                  \
  X(DestroyDevice)                                                 \
  X(GetDeviceQueue)                                                \
  X(QueueSubmit)                                                   \
  X(CreateFence)                                                   \
  X(DestroyFence)                                                  \
  X(WaitForFences)                                                 \
  X(ResetFences)                                                   \
  X(ResetCommandBuffer)                                            \
  X(CreateCommandPool)                                             \
  X(DestroyCommandPool)                                            \
  X(AllocateCommandBuffers)                                        \
  X(BeginCommandBuffer)                                            \
  X(EndCommandBuffer)                                              \
  X(CreateBuffer)                                                  \
  X(GetBufferDeviceAddress)                                        \
  X(GetMemoryHostPointerPropertiesEXT)                             \
  X(CreateBufferView)                                              \
  X(DestroyBufferView)                                             \
  X(GetPhysicalDeviceFormatProperties)                             \
  X(GetPhysicalDeviceImageFormatProperties)                        \
  X(CreateImage)                                                   \
  X(DestroyImage)                                                  \
  X(GetImageMemoryRequirements)                                    \
  X(BindImageMemory)                                               \
  X(CreateImageView)                                               \
  X(DestroyImageView)                                              \
  X(CreateSampler)                                                 \
  X(DestroySampler)                                                \
  X(CmdCopyBufferToImage)                                          \
  X(CmdCopyImageToBuffer)                                          \
  X(DestroyBuffer)                                                 \
  X(GetBufferMemoryRequirements)                                   \
  X(AllocateMemory)                                                \
  X(FreeMemory)                                                    \
  X(BindBufferMemory)                                              \
  X(MapMemory)                                                     \
  X(CreateDescriptorSetLayout)                                     \
  X(DestroyDescriptorSetLayout)                                    \
  X(CreateDescriptorPool)                                          \
  X(DestroyDescriptorPool)                                         \
  X(AllocateDescriptorSets)                                        \
  X(UpdateDescriptorSets)                                          \
  X(CreatePipelineLayout)                                          \
  X(DestroyPipelineLayout)                                         \
  X(CreateShaderModule)                                            \
  X(DestroyShaderModule)                                           \
  X(CreatePipelineCache)                                           \
  X(DestroyPipelineCache)                                          \
  X(GetPipelineCacheData)                                          \
  X(CreateComputePipelines)                                        \
  X(DestroyPipeline)                                               \
  X(GetPipelineExecutablePropertiesKHR)                            \
  X(GetPipelineExecutableStatisticsKHR)                            \
  X(GetPipelineExecutableInternalRepresentationsKHR)               \
  X(CreateQueryPool)                                               \
  X(DestroyQueryPool)                                              \
  X(GetQueryPoolResults)                                           \
  X(CmdResetQueryPool)                                             \
  X(CmdWriteTimestamp)                                             \
  X(CmdPipelineBarrier)                                            \
  X(CmdCopyBuffer)                                                 \
  X(CmdFillBuffer)                                                 \
  X(CmdBindPipeline)                                               \
  X(CmdBindDescriptorSets)                                         \
  X(CmdPushConstants)                                              \
  X(CmdDispatch)                                                   \
  X(CmdDispatchBase)                                               \
  X(CmdBeginQuery)                                                 \
  X(CmdEndQuery)                                                   \
  X(EnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR) \
  X(GetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR)         \
  X(AcquireProfilingLockKHR)                                       \
  X(ReleaseProfilingLockKHR)                                       \
  X(SetDebugUtilsObjectNameEXT)                                    \
  X(CmdBeginDebugUtilsLabelEXT)                                    \
  X(CmdEndDebugUtilsLabelEXT)                                      \
  X(CreateHeadlessSurfaceEXT)                                      \
  X(DestroySurfaceKHR)                                             \
  X(GetPhysicalDeviceSurfaceSupportKHR)                            \
  X(GetPhysicalDeviceSurfaceCapabilitiesKHR)                       \
  X(GetPhysicalDeviceSurfaceFormatsKHR)                            \
  X(CreateSwapchainKHR)                                            \
  X(DestroySwapchainKHR)                                           \
  X(GetSwapchainImagesKHR)                                         \
  X(AcquireNextImageKHR)                                           \
  X(QueuePresentKHR)                                               \
  X(QueueWaitIdle)                                                 \
  X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR)               \
  X(GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV)

namespace vkr::gpu {

// These functions are newer than the oldest Vulkan headers that the project builds with.
using PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR =
    VkResult(VKAPI_PTR*)(VkPhysicalDevice, uint32_t*, newer::CooperativeMatrixPropertiesKHR*);
using PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV = VkResult(VKAPI_PTR*)(
    VkPhysicalDevice, uint32_t*, newer::CooperativeMatrixFlexibleDimensionsPropertiesNV*);

struct Api {
#define VKR_MEMBER(name) PFN_vk##name name = nullptr;
  VKR_GLOBAL_FUNCTIONS(VKR_MEMBER)
  VKR_INSTANCE_FUNCTIONS(VKR_MEMBER)
#undef VKR_MEMBER
};

// One global table is enough, because a process has only one instance at a time.
extern Api vk;

void load_global_functions();
void load_instance_functions(VkInstance instance);

// Runs a Vulkan query that is called once for the count and once more to fill the array. Every
// element starts as a copy of `blank`, which carries the sType if the struct has one.
template <typename T, typename Call>
std::vector<T> enumerate(Call call, const T& blank = {}) {
  uint32_t count = 0;
  call(&count, nullptr);
  std::vector<T> items(count, blank);
  if (count > 0) call(&count, items.data());
  items.resize(count);
  return items;
}

}  // namespace vkr::gpu
