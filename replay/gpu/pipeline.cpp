#include "replay/gpu/pipeline.h"

#include "common/format/pipeline_info.h"
#include "replay/gpu/shared_cache.h"

namespace vkr::gpu {

Pipeline::Pipeline(const Device& device, const Shader& shader, const std::vector<Binding>& bindings,
                   bool keep_representations)
    : groups_(shader.groups),
      base_group_(shader.base_group),
      push_constants_(shader.push_constants),
      layout_(device, bindings, push_constants_.size()) {
  const PipelineState& state = shader.state;
  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      shader.spirv.size() * 4, shader.spirv.data()};
  const auto module = VKR_CREATE(vk, device.handle(), ShaderModule, code);

  uint64_t flags =
      state.flags & (VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT |
                     VK_PIPELINE_CREATE_DISPATCH_BASE_BIT | newer::kPipeline64BitIndexing);
  if (device.features().enabled(kStatisticsFeature))
    flags |=
        VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
        (keep_representations ? VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR : 0);
  const PipelineInfo info(state, flags, module.get(), layout_.handle());
  const SharedCache cache(device, shader);
  pipeline_ = device.compile(*info.get(), cache.handle());
  cache.save();
}

void Pipeline::bind(VkCommandBuffer cmd, const DescriptorSets& sets) const {
  vk.CmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, handle());
  sets.bind(cmd);
  if (!push_constants_.empty())
    vk.CmdPushConstants(cmd, layout_.handle(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        push_constants_.size(), push_constants_.data());
}

void Pipeline::set_name(const Device& device, const std::string& name) {
  if (!device.physical().instance_extensions.contains(VK_EXT_DEBUG_UTILS_EXTENSION_NAME)) return;
  name_ = name;
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                           nullptr, VK_OBJECT_TYPE_PIPELINE,
                                           reinterpret_cast<uint64_t>(handle()), name_.c_str()};
  vk.SetDebugUtilsObjectNameEXT(device.handle(), &info);
}

void Pipeline::dispatch_labelled(VkCommandBuffer cmd) const {
  const VkDebugUtilsLabelEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, name_.c_str()};
  if (!name_.empty()) vk.CmdBeginDebugUtilsLabelEXT(cmd, &label);
  dispatch(cmd);
  if (!name_.empty()) vk.CmdEndDebugUtilsLabelEXT(cmd);
}

void Pipeline::dispatch(VkCommandBuffer cmd) const {
  if (base_group_ == Groups{})
    vk.CmdDispatch(cmd, groups_[0], groups_[1], groups_[2]);
  else
    vk.CmdDispatchBase(cmd, base_group_[0], base_group_[1], base_group_[2], groups_[0], groups_[1],
                       groups_[2]);
}

}  // namespace vkr::gpu
