// Builds the Vulkan structs that create a compute pipeline from a PipelineState.
#pragma once

#include "common/format/capture.h"
#include "common/vulkan/generated/vulkan_structs.h"

namespace vkr {

// Owns a VkComputePipelineCreateInfo and the structs that it points to. The entry point's name
// still points into `state`, which must outlive this object.
class PipelineInfo {
 public:
  // `flags` are bits of VkPipelineCreateFlags2. They are used instead of `state.flags`.
  PipelineInfo(const PipelineState& state, uint64_t flags, VkShaderModule module,
               VkPipelineLayout layout);
  PipelineInfo(const PipelineInfo&) = delete;
  PipelineInfo& operator=(const PipelineInfo&) = delete;

  const VkComputePipelineCreateInfo* get() const { return &info_; }

 private:
  Bytes data_;
  std::vector<VkSpecializationMapEntry> entries_;
  VkSpecializationInfo specialization_{};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup_{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO};
  VkPipelineRobustnessCreateInfoEXT robustness_{
      VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT};
  newer::PipelineCreateFlags2CreateInfo flags2_;
  VkComputePipelineCreateInfo info_{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
};

}  // namespace vkr
