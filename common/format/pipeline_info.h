#pragma once

#include "common/format/capture.h"
#include "common/vulkan/generated/vulkan_structs.h"

namespace vkr {

// A VkComputePipelineCreateInfo, with all that it points to but `state`.
class PipelineInfo {
 public:
  // `flags` are VkPipelineCreateFlags2, and take the place of the state's.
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
