#include "common/format/pipeline_info.h"

namespace vkr {

PipelineInfo::PipelineInfo(const PipelineState& state, uint64_t flags, VkShaderModule module,
                           VkPipelineLayout layout) {
  for (const auto& [id, value] : state.specialization) {
    entries_.push_back({id, static_cast<uint32_t>(data_.size()), value.size()});
    data_.insert(data_.end(), value.begin(), value.end());
    data_.resize((data_.size() + 7) / 8 * 8);
  }
  specialization_ = {static_cast<uint32_t>(entries_.size()), entries_.data(), data_.size(),
                     data_.data()};
  subgroup_.requiredSubgroupSize = state.required_subgroup_size;
  info_.layout = layout;
  info_.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                 state.required_subgroup_size != 0 ? &subgroup_ : nullptr,
                 state.stage_flags,
                 VK_SHADER_STAGE_COMPUTE_BIT,
                 module,
                 state.entry_point.c_str(),
                 &specialization_};
  if (state.robustness) {
    robustness_.storageBuffers =
        VkPipelineRobustnessBufferBehaviorEXT(state.robustness->storage_buffers);
    robustness_.uniformBuffers =
        VkPipelineRobustnessBufferBehaviorEXT(state.robustness->uniform_buffers);
    robustness_.images = VkPipelineRobustnessImageBehaviorEXT(state.robustness->images);
    info_.pNext = &robustness_;
  }
  info_.flags = flags & INT32_MAX;
  flags2_ = {.pNext = info_.pNext, .flags = flags};
  if (flags > INT32_MAX) info_.pNext = &flags2_;
}

}  // namespace vkr
