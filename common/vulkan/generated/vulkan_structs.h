// Written by scripts/generate_vulkan_tables.py from vk.xml 363 and SPIRV-Headers. Do not edit.
#pragma once

#include <vulkan/vulkan_core.h>

namespace vkr::newer {

struct PipelineCreateFlags2CreateInfo {
  static constexpr uint32_t kType = 1000470005;
  uint32_t sType = kType;
  const void* pNext{};
  uint64_t flags{};
};

struct BufferUsageFlags2CreateInfo {
  static constexpr uint32_t kType = 1000470006;
  uint32_t sType = kType;
  const void* pNext{};
  uint64_t usage{};
};

struct BindDescriptorSetsInfo {
  static constexpr uint32_t kType = 1000545003;
  uint32_t sType = kType;
  const void* pNext{};
  VkShaderStageFlags stageFlags{};
  VkPipelineLayout layout{};
  uint32_t firstSet{};
  uint32_t descriptorSetCount{};
  const VkDescriptorSet* pDescriptorSets{};
  uint32_t dynamicOffsetCount{};
  const uint32_t* pDynamicOffsets{};
};

struct PushConstantsInfo {
  static constexpr uint32_t kType = 1000545004;
  uint32_t sType = kType;
  const void* pNext{};
  VkPipelineLayout layout{};
  VkShaderStageFlags stageFlags{};
  uint32_t offset{};
  uint32_t size{};
  const void* pValues{};
};

struct PushDescriptorSetInfo {
  static constexpr uint32_t kType = 1000545005;
  uint32_t sType = kType;
  const void* pNext{};
  VkShaderStageFlags stageFlags{};
  VkPipelineLayout layout{};
  uint32_t set{};
  uint32_t descriptorWriteCount{};
  const VkWriteDescriptorSet* pDescriptorWrites{};
};

struct PushDescriptorSetWithTemplateInfo {
  static constexpr uint32_t kType = 1000545006;
  uint32_t sType = kType;
  const void* pNext{};
  VkDescriptorUpdateTemplate descriptorUpdateTemplate{};
  VkPipelineLayout layout{};
  uint32_t set{};
  const void* pData{};
};

struct FrameBoundaryEXT {
  static constexpr uint32_t kType = 1000375001;
  uint32_t sType = kType;
  const void* pNext{};
  uint32_t flags{};
  uint64_t frameID{};
  uint32_t imageCount{};
  const VkImage* pImages{};
  uint32_t bufferCount{};
  const VkBuffer* pBuffers{};
  uint64_t tagName{};
  size_t tagSize{};
  const void* pTag{};
};

struct CooperativeMatrixPropertiesKHR {
  static constexpr uint32_t kType = 1000506001;
  uint32_t sType = kType;
  void* pNext{};
  uint32_t MSize{};
  uint32_t NSize{};
  uint32_t KSize{};
  uint32_t AType{};
  uint32_t BType{};
  uint32_t CType{};
  uint32_t ResultType{};
  VkBool32 saturatingAccumulation{};
  uint32_t scope{};
};

struct CooperativeMatrixFlexibleDimensionsPropertiesNV {
  static constexpr uint32_t kType = 1000593001;
  uint32_t sType = kType;
  void* pNext{};
  uint32_t MGranularity{};
  uint32_t NGranularity{};
  uint32_t KGranularity{};
  uint32_t AType{};
  uint32_t BType{};
  uint32_t CType{};
  uint32_t ResultType{};
  VkBool32 saturatingAccumulation{};
  uint32_t scope{};
  uint32_t workgroupInvocations{};
};

struct PhysicalDeviceCooperativeMatrix2PropertiesNV {
  static constexpr uint32_t kType = 1000593002;
  uint32_t sType = kType;
  void* pNext{};
  uint32_t cooperativeMatrixWorkgroupScopeMaxWorkgroupSize{};
  uint32_t cooperativeMatrixFlexibleDimensionsMaxDimension{};
  uint32_t cooperativeMatrixWorkgroupScopeReservedSharedMemory{};
};

struct ShaderCreateInfoEXT {
  static constexpr uint32_t kType = 1000482002;
  uint32_t sType = kType;
  const void* pNext{};
  uint32_t flags{};
  VkShaderStageFlagBits stage{};
  VkShaderStageFlags nextStage{};
  uint32_t codeType{};
  size_t codeSize{};
  const void* pCode{};
  const char* pName{};
  uint32_t setLayoutCount{};
  const VkDescriptorSetLayout* pSetLayouts{};
  uint32_t pushConstantRangeCount{};
  const VkPushConstantRange* pPushConstantRanges{};
  const VkSpecializationInfo* pSpecializationInfo{};
};

struct MemoryMapInfo {
  static constexpr uint32_t kType = 1000271000;
  uint32_t sType = kType;
  const void* pNext{};
  VkMemoryMapFlags flags{};
  VkDeviceMemory memory{};
  VkDeviceSize offset{};
  VkDeviceSize size{};
};

struct MemoryUnmapInfo {
  static constexpr uint32_t kType = 1000271001;
  uint32_t sType = kType;
  const void* pNext{};
  uint32_t flags{};
  VkDeviceMemory memory{};
};

struct SetDescriptorBufferOffsetsInfoEXT {
  static constexpr uint32_t kType = 1000545007;
  uint32_t sType = kType;
  const void* pNext{};
  VkShaderStageFlags stageFlags{};
  VkPipelineLayout layout{};
  uint32_t firstSet{};
  uint32_t setCount{};
  const uint32_t* pBufferIndices{};
  const VkDeviceSize* pOffsets{};
};

struct BindDescriptorBufferEmbeddedSamplersInfoEXT {
  static constexpr uint32_t kType = 1000545008;
  uint32_t sType = kType;
  const void* pNext{};
  VkShaderStageFlags stageFlags{};
  VkPipelineLayout layout{};
  uint32_t set{};
};

struct MemoryRangeBarrierKHR {
  static constexpr uint32_t kType = 1000318005;
  uint32_t sType = kType;
  const void* pNext{};
  VkPipelineStageFlags2 srcStageMask{};
  VkAccessFlags2 srcAccessMask{};
  VkPipelineStageFlags2 dstStageMask{};
  VkAccessFlags2 dstAccessMask{};
  uint32_t srcQueueFamilyIndex{};
  uint32_t dstQueueFamilyIndex{};
  struct {
    uint64_t address, size;
  } addressRange{};
  uint32_t addressFlags{};
};

struct MemoryRangeBarriersInfoKHR {
  static constexpr uint32_t kType = 1000318004;
  uint32_t sType = kType;
  const void* pNext{};
  uint32_t memoryRangeBarrierCount{};
  const MemoryRangeBarrierKHR* pMemoryRangeBarriers{};
};

}  // namespace vkr::newer
