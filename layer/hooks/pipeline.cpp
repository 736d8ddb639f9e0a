// Hooks for shader modules, pipeline layouts, compute pipelines and shader objects.
#include <algorithm>

#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"
#include "layer/replace/replacements.h"

namespace vkr::layer {
namespace {

// Returns null for a module with no compute entry point. A game has thousands of those, and their
// code is not worth keeping.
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
            strf("the pipeline was created with a pNext struct (sType {}) that replay leaves out",
                 type));
    }
  });
}

void read_specialization(const VkSpecializationInfo* given, PipelineState& state) {
  if (given == nullptr) return;
  for (const VkSpecializationMapEntry& entry :
       std::span(given->pMapEntries, given->mapEntryCount)) {
    // No specialization constant is larger than eight bytes, so the shader cannot use a larger
    // entry.
    if (entry.size == 0 || entry.size > 8) continue;
    const ByteView data = bytes_at(given->pData, given->dataSize).subspan(entry.offset, entry.size);
    state.specialization[entry.constantID].assign(data.begin(), data.end());
  }
}

std::shared_ptr<PipelineLayout> describe_layout(Device& device,
                                                std::span<const VkDescriptorSetLayout> sets,
                                                std::span<const VkPushConstantRange> ranges) {
  auto layout = std::make_shared<PipelineLayout>();
  for (VkDescriptorSetLayout set : sets) layout->sets.push_back(device.set_layouts.share(set));
  for (const VkPushConstantRange& range : ranges)
    if ((range.stageFlags & VK_SHADER_STAGE_COMPUTE_BIT) != 0)
      layout->push_bytes = range.offset + range.size;
  layout->push_ranges.assign(ranges.begin(), ranges.end());
  return layout;
}

// A shader object is tracked, and later replayed, as the equivalent compute pipeline.
std::shared_ptr<Pipeline> describe(Device& device, const newer::ShaderCreateInfoEXT& info) {
  constexpr uint32_t kSpirv = 1;
  // These two flags are one bit higher than the same flags of a pipeline's shader stage.
  constexpr uint32_t kVaryingAndFullSubgroups = 0x6;
  constexpr uint32_t kDispatchBase = 0x10;
  constexpr uint32_t kDescriptorHeap = 0x400;
  constexpr uint32_t k64BitIndexing = 0x8000;
  auto pipeline = std::make_shared<Pipeline>();
  if (info.codeType == kSpirv)
    pipeline->code =
        code_of({.codeSize = info.codeSize, .pCode = static_cast<const uint32_t*>(info.pCode)});
  if (!pipeline->code)
    pipeline->unsupported_reason = "its shader object was made from a binary, without SPIR-V";
  if ((info.flags & kDescriptorHeap) != 0 ||
      std::ranges::count(std::span(info.pSetLayouts, info.setLayoutCount), nullptr) > 0)
    pipeline->unsupported_reason =
        "its shader object uses a descriptor heap, or lacks a set layout";
  pipeline->layout = describe_layout(device, {info.pSetLayouts, info.setLayoutCount},
                                     {info.pPushConstantRanges, info.pushConstantRangeCount});
  PipelineState& state = pipeline->state;
  state.entry_point = pipeline->code ? info.pName : "";
  state.stage_flags = (info.flags & kVaryingAndFullSubgroups) >> 1;
  if ((info.flags & kDispatchBase) != 0) state.flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  if ((info.flags & k64BitIndexing) != 0) state.flags |= newer::kPipeline64BitIndexing;
  read_chain(info.pNext, *pipeline);
  read_specialization(info.pSpecializationInfo, state);
  pipeline->name = pipeline->name_for();
  return pipeline;
}

void dump_and_replace(HookedDevice& device, Pipeline& pipeline,
                      const VkPipelineLayoutCreateInfo* own_layout = nullptr) {
  if (pipeline.code && !settings().shader_dump.empty()) dump(*pipeline.code);
  if (device.replaces) pipeline.replacements = Replacements::create(device, pipeline, own_layout);
}

std::shared_ptr<Pipeline> describe(Device& device, const VkComputePipelineCreateInfo& info) {
  auto pipeline = std::make_shared<Pipeline>();
  pipeline->code = device.modules.share(info.stage.module);
  pipeline->layout = device.pipeline_layouts.share(info.layout);
  PipelineState& state = pipeline->state;
  state.entry_point = info.stage.pName != nullptr ? info.stage.pName : "";
  state.flags = info.flags;
  state.stage_flags = info.stage.flags;
  // The stage's chain is read last, because its robustness overrides that of the pipeline.
  read_chain(info.pNext, *pipeline);
  read_chain(info.stage.pNext, *pipeline);
  read_specialization(info.stage.pSpecializationInfo, state);
  pipeline->name = pipeline->name_for();
  if (!pipeline->code)
    pipeline->unsupported_reason =
        "its pipeline was made without SPIR-V, from a module identifier or a binary";
  return pipeline;
}

// For a ValidationSubject. A message does not say which of several pipelines it is about.
template <typename Info>
uint64_t code_object(HookedDevice& device, const Info* infos, uint32_t count) {
  uint64_t object = 0;
  if (settings().validates() && count == 1)
    device.guarded([&] {
      if (const auto code = describe(device, *infos)->code) object = validation_object(code->words);
    });
  return object;
}

}  // namespace

VkResult CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  HookedDevice& device = device_of(handle);
  const ValidationSubject subject(
      settings().validates() ? validation_object({info->pCode, info->codeSize / 4}) : 0);
  const VkResult result = device.next.CreateShaderModule(handle, info, allocator, module);
  if (result == VK_SUCCESS) device.guarded([&] { device.modules.add(*module, code_of(*info)); });
  return result;
}

void DestroyShaderModule(VkDevice handle, VkShaderModule module,
                         const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.modules.take(module);
  device.next.DestroyShaderModule(handle, module, allocator);
}

VkResult CreatePipelineLayout(VkDevice handle, const VkPipelineLayoutCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkPipelineLayout* layout) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.CreatePipelineLayout(handle, info, allocator, layout);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      const auto record =
          describe_layout(device, {info->pSetLayouts, info->setLayoutCount},
                          {info->pPushConstantRanges, info->pushConstantRangeCount});
      record->handle = *layout;
      device.pipeline_layouts.add(*layout, record);
    });
  return result;
}

void DestroyPipelineLayout(VkDevice handle, VkPipelineLayout layout,
                           const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  destroy_when_released(device, device.pipeline_layouts, layout, allocator,
                        device.next.DestroyPipelineLayout);
}

VkResult CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  HookedDevice& device = device_of(handle);
  const ValidationSubject subject(code_object(device, infos, count));
  const VkResult result =
      device.next.CreateComputePipelines(handle, cache, count, infos, allocator, pipelines);
  // Some of the pipelines may have been created even if the call failed.
  device.guarded([&] {
    for (uint32_t i = 0; i < count; ++i) {
      if (pipelines[i] == VK_NULL_HANDLE) continue;
      const std::shared_ptr<Pipeline> pipeline = describe(device, infos[i]);
      pipeline->handle = pipelines[i];
      dump_and_replace(device, *pipeline);
      device.pipelines.add(pipelines[i], pipeline);
    }
  });
  return result;
}

VkResult CreateShadersEXT(VkDevice handle, uint32_t count, const newer::ShaderCreateInfoEXT* infos,
                          const VkAllocationCallbacks* allocator, void** shaders) {
  HookedDevice& device = device_of(handle);
  const ValidationSubject subject(code_object(device, infos, count));
  const VkResult result = device.next.CreateShadersEXT(handle, count, infos, allocator, shaders);
  device.guarded([&] {
    for (uint32_t i = 0; i < count; ++i) {
      if (shaders[i] == nullptr || infos[i].stage != VK_SHADER_STAGE_COMPUTE_BIT) continue;
      const std::shared_ptr<Pipeline> pipeline = describe(device, infos[i]);
      pipeline->shader_object = shaders[i];
      const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              nullptr,
                                              0,
                                              infos[i].setLayoutCount,
                                              infos[i].pSetLayouts,
                                              infos[i].pushConstantRangeCount,
                                              infos[i].pPushConstantRanges};
      dump_and_replace(device, *pipeline, &layout);
      device.shader_objects.add(shaders[i], pipeline);
    }
  });
  return result;
}

void DestroyShaderEXT(VkDevice handle, void* shader, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.shader_objects.take(shader);
  device.next.DestroyShaderEXT(handle, shader, allocator);
}

void DestroyPipeline(VkDevice handle, VkPipeline pipeline, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.pipelines.take(pipeline);
  device.next.DestroyPipeline(handle, pipeline, allocator);
}

}  // namespace vkr::layer
