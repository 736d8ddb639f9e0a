// Shader modules, pipeline layouts and compute pipelines.
#include <algorithm>

#include "layer/device.h"
#include "layer/messages.h"
#include "layer/replacing.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// Null for a module with no compute shader: a game has thousands of those.
std::shared_ptr<const ShaderCode> code_of(const VkShaderModuleCreateInfo& info) {
  const std::span<const uint32_t> words(info.pCode, info.codeSize / 4);
  return spirv::has_compute_entry_point(words) ? std::make_shared<ShaderCode>(words) : nullptr;
}

void dump(const ShaderCode& code) try {
  const Path file = settings().shader_dump / (code.hash + ".spv");
  make_folders(settings().shader_dump);
  if (std::error_code ignored; !fs::exists(file, ignored)) replace_file(file, bytes_of(code.words));
} catch (const Error& error) {
  report_failure(error.what());
}

void read_chain(const void* chain, Pipeline& pipeline) {
  for_each_in_chain(chain, [&](uint32_t type, const void* item) {
    switch (type) {
      case newer::PipelineCreateFlags2CreateInfo::kType:
        pipeline.state.flags =
            static_cast<const newer::PipelineCreateFlags2CreateInfo*>(item)->flags;
        break;
      case VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO:
        pipeline.state.required_subgroup_size =
            static_cast<const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo*>(item)
                ->requiredSubgroupSize;
        break;
      case VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT: {
        const auto* given = static_cast<const VkPipelineRobustnessCreateInfoEXT*>(item);
        pipeline.state.robustness = {given->storageBuffers, given->uniformBuffers, given->images};
        break;
      }
      case VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO:
        if (!pipeline.code)
          pipeline.code = code_of(*static_cast<const VkShaderModuleCreateInfo*>(item));
        break;
      case VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO:
      case VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT:
      case VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT:
        break;
      default:
        pipeline.notes.push_back(
            strf("the pipeline was created with a struct (sType {}) that replay leaves out", type));
    }
  });
}

std::shared_ptr<Pipeline> describe(Device& device, const VkComputePipelineCreateInfo& info) {
  auto pipeline = std::make_shared<Pipeline>();
  pipeline->code = device.modules.share(info.stage.module);
  pipeline->layout = device.pipeline_layouts.share(info.layout);
  PipelineState& state = pipeline->state;
  state.entry_point = info.stage.pName != nullptr ? info.stage.pName : "";
  state.flags = info.flags;
  state.stage_flags = info.stage.flags;
  // The stage's robustness wins over the pipeline's.
  read_chain(info.pNext, *pipeline);
  read_chain(info.stage.pNext, *pipeline);
  if (const VkSpecializationInfo* given = info.stage.pSpecializationInfo)
    for (const VkSpecializationMapEntry& entry :
         std::span(given->pMapEntries, given->mapEntryCount)) {
      // No constant has more than eight bytes, so a larger entry names none.
      if (entry.size == 0 || entry.size > 8) continue;
      const ByteView data =
          bytes_at(given->pData, given->dataSize).subspan(entry.offset, entry.size);
      state.specialization[entry.constantID].assign(data.begin(), data.end());
    }
  if (!pipeline->code)
    pipeline->obstacle =
        "its pipeline was made without SPIR-V, from a module identifier or a binary";
  return pipeline;
}

}  // namespace

VkResult CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  Device& device = device_of(handle);
  const VkResult result = device.next.CreateShaderModule(handle, info, allocator, module);
  if (result == VK_SUCCESS) device.guarded([&] { device.modules.add(*module, code_of(*info)); });
  return result;
}

void DestroyShaderModule(VkDevice handle, VkShaderModule module,
                         const VkAllocationCallbacks* allocator) {
  Device& device = device_of(handle);
  device.modules.take(module);
  device.next.DestroyShaderModule(handle, module, allocator);
}

VkResult CreatePipelineLayout(VkDevice handle, const VkPipelineLayoutCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkPipelineLayout* layout) {
  Device& device = device_of(handle);
  const VkResult result = device.next.CreatePipelineLayout(handle, info, allocator, layout);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      const auto record = std::make_shared<PipelineLayout>();
      for (VkDescriptorSetLayout set : std::span(info->pSetLayouts, info->setLayoutCount))
        record->sets.push_back(device.set_layouts.share(set));
      for (const auto& range : std::span(info->pPushConstantRanges, info->pushConstantRangeCount))
        if ((range.stageFlags & VK_SHADER_STAGE_COMPUTE_BIT) != 0)
          record->push_bytes = range.offset + range.size;
      record->handle = *layout;
      record->push_ranges.assign(info->pPushConstantRanges,
                                 info->pPushConstantRanges + info->pushConstantRangeCount);
      device.pipeline_layouts.add(*layout, record);
    });
  return result;
}

void DestroyPipelineLayout(VkDevice handle, VkPipelineLayout layout,
                           const VkAllocationCallbacks* allocator) {
  Device& device = device_of(handle);
  destroy_when_returned(device, device.pipeline_layouts, layout, allocator,
                        device.next.DestroyPipelineLayout);
}

VkResult CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  Device& device = device_of(handle);
  const VkResult result =
      device.next.CreateComputePipelines(handle, cache, count, infos, allocator, pipelines);
  // Some may have been made even though the call failed.
  device.guarded([&] {
    for (uint32_t i = 0; i < count; ++i) {
      if (pipelines[i] == VK_NULL_HANDLE) continue;
      const std::shared_ptr<Pipeline> pipeline = describe(device, infos[i]);
      pipeline->handle = pipelines[i];
      if (pipeline->code && !settings().shader_dump.empty()) dump(*pipeline->code);
      if (settings().replaces()) add_replacements(device, *pipeline);
      device.pipelines.add(pipelines[i], pipeline);
    }
  });
  return result;
}

void DestroyPipeline(VkDevice handle, VkPipeline pipeline, const VkAllocationCallbacks* allocator) {
  Device& device = device_of(handle);
  device.pipelines.take(pipeline);
  device.next.DestroyPipeline(handle, pipeline, allocator);
}

}  // namespace vkr::layer
