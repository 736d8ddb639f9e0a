// Lists each Vulkan function that the layer hooks or calls, and defines the dispatch tables that
// hold the next layer's versions of them.
#pragma once

#include <vulkan/vulkan_core.h>

#include "common/vulkan/tables.h"

// An entry in any of these lists is X(name, suffix), where the suffix is the one that the function
// had as an extension, before it became core.

// The hooks that are enough to replace shaders. A command buffer then holds nothing that a reset
// must release, and vkBeginCommandBuffer clears its state.
#define VKR_REPLACE_HOOKS(X)        \
  X(DestroyDevice, "")              \
  X(CreateShaderModule, "")         \
  X(DestroyShaderModule, "")        \
  X(CreatePipelineLayout, "")       \
  X(DestroyPipelineLayout, "")      \
  X(CreateComputePipelines, "")     \
  X(DestroyPipeline, "")            \
  X(CreateShadersEXT, "")           \
  X(DestroyShaderEXT, "")           \
  X(CreateDescriptorSetLayout, "")  \
  X(DestroyDescriptorSetLayout, "") \
  X(CreateCommandPool, "")          \
  X(DestroyCommandPool, "")         \
  X(AllocateCommandBuffers, "")     \
  X(FreeCommandBuffers, "")         \
  X(BeginCommandBuffer, "")         \
  X(CmdBindPipeline, "")            \
  X(CmdBindShadersEXT, "")          \
  X(CmdPushConstants, "")           \
  X(CmdPushConstants2, "KHR")       \
  X(CmdDispatch, "")                \
  X(CmdDispatchBase, "KHR")         \
  X(CmdDispatchIndirect, "")

// All device functions that the layer hooks.
#define VKR_DEVICE_HOOKS(X)                          \
  VKR_REPLACE_HOOKS(X)                               \
  X(ResetCommandPool, "")                            \
  X(ResetCommandBuffer, "")                          \
  X(AllocateMemory, "")                              \
  X(FreeMemory, "")                                  \
  X(MapMemory, "")                                   \
  X(MapMemory2, "KHR")                               \
  X(UnmapMemory, "")                                 \
  X(UnmapMemory2, "KHR")                             \
  X(CreateBuffer, "")                                \
  X(DestroyBuffer, "")                               \
  X(GetDeviceBufferMemoryRequirements, "KHR")        \
  X(BindBufferMemory, "")                            \
  X(BindBufferMemory2, "KHR")                        \
  X(CreateBufferView, "")                            \
  X(DestroyBufferView, "")                           \
  X(CreateImage, "")                                 \
  X(DestroyImage, "")                                \
  X(GetDeviceImageMemoryRequirements, "KHR")         \
  X(BindImageMemory, "")                             \
  X(BindImageMemory2, "KHR")                         \
  X(CreateImageView, "")                             \
  X(DestroyImageView, "")                            \
  X(CreateSampler, "")                               \
  X(DestroySampler, "")                              \
  X(CreateSwapchainKHR, "")                          \
  X(DestroySwapchainKHR, "")                         \
  X(GetSwapchainImagesKHR, "")                       \
  X(AllocateDescriptorSets, "")                      \
  X(FreeDescriptorSets, "")                          \
  X(ResetDescriptorPool, "")                         \
  X(DestroyDescriptorPool, "")                       \
  X(UpdateDescriptorSets, "")                        \
  X(CreateDescriptorUpdateTemplate, "KHR")           \
  X(DestroyDescriptorUpdateTemplate, "KHR")          \
  X(UpdateDescriptorSetWithTemplate, "KHR")          \
  X(GetDescriptorEXT, "")                            \
  X(EndCommandBuffer, "")                            \
  X(CmdExecuteCommands, "")                          \
  X(CmdBindDescriptorSets, "")                       \
  X(CmdBindDescriptorSets2, "KHR")                   \
  X(CmdPushDescriptorSet, "KHR")                     \
  X(CmdPushDescriptorSet2, "KHR")                    \
  X(CmdPushDescriptorSetWithTemplate, "KHR")         \
  X(CmdPushDescriptorSetWithTemplate2, "KHR")        \
  X(CmdBindDescriptorBuffersEXT, "")                 \
  X(CmdSetDescriptorBufferOffsetsEXT, "")            \
  X(CmdSetDescriptorBufferOffsets2EXT, "")           \
  X(CmdBindDescriptorBufferEmbeddedSamplersEXT, "")  \
  X(CmdBindDescriptorBufferEmbeddedSamplers2EXT, "") \
  X(CmdPipelineBarrier, "")                          \
  X(CmdPipelineBarrier2, "KHR")                      \
  X(CmdWaitEvents, "")                               \
  X(CmdWaitEvents2, "KHR")                           \
  X(CmdBeginConditionalRenderingEXT, "")             \
  X(CmdEndConditionalRenderingEXT, "")               \
  X(DebugMarkerSetObjectNameEXT, "")                 \
  X(CmdDebugMarkerBeginEXT, "")                      \
  X(CmdDebugMarkerEndEXT, "")                        \
  X(QueueSubmit, "")                                 \
  X(QueueSubmit2, "KHR")                             \
  X(QueueBindSparse, "")                             \
  X(QueueWaitIdle, "")                               \
  X(DeviceWaitIdle, "")                              \
  X(WaitForFences, "")                               \
  X(GetFenceStatus, "")                              \
  X(WaitSemaphores, "KHR")                           \
  X(GetSemaphoreCounterValue, "KHR")                 \
  VKR_DEBUG_UTILS_HOOKS(X)

// These functions act on a device but belong to an instance extension. Loaders may ask for them
// through either vkGetInstanceProcAddr or vkGetDeviceProcAddr.
#define VKR_DEBUG_UTILS_HOOKS(X)      \
  X(SetDebugUtilsObjectNameEXT, "")   \
  X(CmdBeginDebugUtilsLabelEXT, "")   \
  X(CmdEndDebugUtilsLabelEXT, "")     \
  X(QueueBeginDebugUtilsLabelEXT, "") \
  X(QueueEndDebugUtilsLabelEXT, "")

// Commands other than dispatches that take GPU time. They are hooked only for a profile, which must
// not count their time as that of a dispatch, and for a sequence.
#define VKR_WORK_HOOKS(X)                  \
  X(CmdBeginRenderPass, "")                \
  X(CmdBeginRenderPass2, "KHR")            \
  X(CmdBeginRendering, "KHR")              \
  X(CmdCopyBuffer, "")                     \
  X(CmdCopyBuffer2, "KHR")                 \
  X(CmdCopyImage, "")                      \
  X(CmdCopyImage2, "KHR")                  \
  X(CmdCopyBufferToImage, "")              \
  X(CmdCopyBufferToImage2, "KHR")          \
  X(CmdCopyImageToBuffer, "")              \
  X(CmdCopyImageToBuffer2, "KHR")          \
  X(CmdBlitImage, "")                      \
  X(CmdBlitImage2, "KHR")                  \
  X(CmdResolveImage, "")                   \
  X(CmdResolveImage2, "KHR")               \
  X(CmdFillBuffer, "")                     \
  X(CmdUpdateBuffer, "")                   \
  X(CmdClearColorImage, "")                \
  X(CmdClearDepthStencilImage, "")         \
  X(CmdCopyQueryPoolResults, "")           \
  X(CmdTraceRaysKHR, "")                   \
  X(CmdTraceRaysIndirectKHR, "")           \
  X(CmdBuildAccelerationStructuresKHR, "") \
  X(CmdCopyAccelerationStructureKHR, "")

// Functions that are hooked only for a trace.
#define VKR_TRACE_HOOKS(X) \
  X(CmdSetEvent, "")       \
  X(CmdSetEvent2, "KHR")   \
  X(SetEvent, "")          \
  X(GetEventStatus, "")    \
  X(SignalSemaphore, "KHR")

// Functions that the layer calls and does not hook.
#define VKR_DEVICE_CALLS(X)           \
  X(GetBufferMemoryRequirements, "")  \
  X(InvalidateMappedMemoryRanges, "") \
  X(FlushMappedMemoryRanges, "")      \
  X(CreateDescriptorPool, "")         \
  X(CreateEvent, "")                  \
  X(DestroyEvent, "")                 \
  X(ResetEvent, "")                   \
  X(CreateFence, "")                  \
  X(DestroyFence, "")                 \
  X(ResetFences, "")                  \
  X(CreateQueryPool, "")              \
  X(DestroyQueryPool, "")             \
  X(GetQueryPoolResults, "")          \
  X(CmdResetQueryPool, "")            \
  X(CmdWriteTimestamp, "")            \
  X(GetBufferDeviceAddress, "KHR")    \
  X(GetImageMemoryRequirements, "")   \
  X(GetDescriptorSetLayoutBindingOffsetEXT, "")

#define VKR_INSTANCE_CALLS(X)                   \
  X(CreateDebugUtilsMessengerEXT, "")           \
  X(DestroyDebugUtilsMessengerEXT, "")          \
  X(EnumerateDeviceExtensionProperties, "")     \
  X(DestroyInstance, "")                        \
  X(GetPhysicalDeviceProperties, "")            \
  X(GetPhysicalDeviceProperties2, "KHR")        \
  X(GetPhysicalDeviceMemoryProperties, "")      \
  X(GetPhysicalDeviceQueueFamilyProperties, "") \
  X(GetPhysicalDeviceImageFormatProperties, "") \
  X(GetPhysicalDeviceSurfaceCapabilitiesKHR, "")

namespace vkr::layer {

// These functions are newer than the Vulkan headers that the layer is built with.
using PFN_vkCmdPushDescriptorSet = PFN_vkCmdPushDescriptorSetKHR;
using PFN_vkCmdPushDescriptorSetWithTemplate = PFN_vkCmdPushDescriptorSetWithTemplateKHR;
template <typename Info>
using CommandWith = void(VKAPI_PTR*)(VkCommandBuffer, const Info*);
using PFN_vkCmdBindDescriptorSets2 = CommandWith<newer::BindDescriptorSetsInfo>;
using PFN_vkCmdPushConstants2 = CommandWith<newer::PushConstantsInfo>;
using PFN_vkCmdPushDescriptorSet2 = CommandWith<newer::PushDescriptorSetInfo>;
using PFN_vkCmdPushDescriptorSetWithTemplate2 =
    CommandWith<newer::PushDescriptorSetWithTemplateInfo>;
using PFN_vkCmdBindShadersEXT = void(VKAPI_PTR*)(VkCommandBuffer, uint32_t,
                                                 const VkShaderStageFlagBits*, void* const*);
using PFN_vkCreateShadersEXT = VkResult(VKAPI_PTR*)(VkDevice, uint32_t,
                                                    const newer::ShaderCreateInfoEXT*,
                                                    const VkAllocationCallbacks*, void**);
using PFN_vkDestroyShaderEXT = void(VKAPI_PTR*)(VkDevice, void*, const VkAllocationCallbacks*);
using PFN_vkMapMemory2 = VkResult(VKAPI_PTR*)(VkDevice, const newer::MemoryMapInfo*, void**);
using PFN_vkUnmapMemory2 = VkResult(VKAPI_PTR*)(VkDevice, const newer::MemoryUnmapInfo*);
using PFN_vkCmdSetDescriptorBufferOffsets2EXT =
    CommandWith<newer::SetDescriptorBufferOffsetsInfoEXT>;
using PFN_vkCmdBindDescriptorBufferEmbeddedSamplers2EXT =
    CommandWith<newer::BindDescriptorBufferEmbeddedSamplersInfoEXT>;

#define VKR_MEMBER(name, suffix) PFN_vk##name name = nullptr;
struct InstanceFunctions {
  VKR_INSTANCE_CALLS(VKR_MEMBER)
};
struct DeviceFunctions {
  VKR_DEVICE_HOOKS(VKR_MEMBER)
  VKR_DEVICE_CALLS(VKR_MEMBER)
  VKR_WORK_HOOKS(VKR_MEMBER)
  VKR_TRACE_HOOKS(VKR_MEMBER)
};
#undef VKR_MEMBER

}  // namespace vkr::layer
