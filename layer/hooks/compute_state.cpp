// Hooks for the commands that set the state which a dispatch uses.
#include "layer/hooks/hooks.h"

namespace vkr::layer {
namespace {

const PipelineLayout& layout_of(HookedDevice& device, VkPipelineLayout layout) {
  return expect_tracked(device.pipeline_layouts.find(layout), "pipeline layout");
}

bool has_compute(VkShaderStageFlags stages) { return (stages & VK_SHADER_STAGE_COMPUTE_BIT) != 0; }

// With the dynamicPipelineLayout feature, the commands of VK_KHR_maintenance6 may have a null
// layout. The layer then marks their sets as unknown, and refuses to capture a dispatch that uses
// one. Returns whether the layout is null.
bool forget_without_layout(HookedDevice& device, VkCommandBuffer cmd, VkPipelineLayout layout,
                           uint32_t first, uint32_t count) {
  if (layout != VK_NULL_HANDLE) return false;
  for (uint32_t i = 0; i < count; ++i) device.recording(cmd).state.set(first + i) = {};
  return true;
}

// Returns true if the bind is left to the next dispatch. This runs after a failure of the layer
// too, so that no bind which was deferred before it can override a later one.
bool note_bind(HookedDevice& device, VkCommandBuffer cmd, Pipeline* pipeline, bool may_defer) {
  HookedCommandBuffer* buffer = device.command_buffers.find(cmd);
  if (buffer == nullptr) return false;
  const bool defers =
      may_defer && device.defers_binds && pipeline != nullptr && pipeline->replacements;
  buffer->recording.state.pipeline = pipeline;
  buffer->recording.state.bound = defers ? nullptr : pipeline;
  return defers;
}

void bind_sets(HookedDevice& device, VkCommandBuffer cmd, VkPipelineLayout layout, uint32_t first,
               std::span<const VkDescriptorSet> sets, std::span<const uint32_t> offsets) {
  device.guarded([&] {
    if (forget_without_layout(device, cmd, layout, first, sets.size())) return;
    device.recording(cmd).state.bind_sets(layout_of(device, layout), first, sets, offsets,
                                          device.now());
  });
}

void push_writes(HookedDevice& device, VkCommandBuffer cmd, VkPipelineLayout layout, uint32_t set,
                 std::span<const VkWriteDescriptorSet> writes) {
  device.guarded([&] {
    if (forget_without_layout(device, cmd, layout, set, 1)) return;
    DescriptorSet& pushed = device.recording(cmd).state.pushed_set(layout_of(device, layout), set);
    for (const VkWriteDescriptorSet& write : writes) pushed.write(write, device.now());
  });
}

void push_template(HookedDevice& device, VkCommandBuffer cmd, VkDescriptorUpdateTemplate handle,
                   VkPipelineLayout layout, uint32_t set, const void* data) {
  device.guarded([&] {
    const UpdateTemplate& update =
        expect_tracked(device.templates.find(handle), "descriptor update template");
    if (update.bind_point != VK_PIPELINE_BIND_POINT_COMPUTE ||
        forget_without_layout(device, cmd, layout, set, 1))
      return;
    device.recording(cmd)
        .state.pushed_set(layout_of(device, layout), set)
        .write(update, data, device.now());
  });
}

}  // namespace

void CmdBindPipeline(VkCommandBuffer cmd, VkPipelineBindPoint point, VkPipeline pipeline) {
  HookedDevice& device = device_of(cmd);
  if (point != VK_PIPELINE_BIND_POINT_COMPUTE ||
      !note_bind(device, cmd, device.pipelines.find(pipeline), true))
    device.next.CmdBindPipeline(cmd, point, pipeline);
}

void CmdBindShadersEXT(VkCommandBuffer cmd, uint32_t count, const VkShaderStageFlagBits* stages,
                       void* const* shaders) {
  HookedDevice& device = device_of(cmd);
  for (uint32_t i = 0; i < count; ++i)
    if (has_compute(stages[i]) &&
        note_bind(device, cmd,
                  shaders != nullptr ? device.shader_objects.find(shaders[i]) : nullptr,
                  count == 1))
      return;
  device.next.CmdBindShadersEXT(cmd, count, stages, shaders);
}

void CmdBindDescriptorSets(VkCommandBuffer cmd, VkPipelineBindPoint point, VkPipelineLayout layout,
                           uint32_t first, uint32_t count, const VkDescriptorSet* sets,
                           uint32_t offset_count, const uint32_t* offsets) {
  HookedDevice& device = device_of(cmd);
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE)
    bind_sets(device, cmd, layout, first, {sets, count}, {offsets, offset_count});
  const ValidationSubject subject(
      device.next_dispatch(cmd, point == VK_PIPELINE_BIND_POINT_COMPUTE));
  device.next.CmdBindDescriptorSets(cmd, point, layout, first, count, sets, offset_count, offsets);
}

void CmdBindDescriptorSets2(VkCommandBuffer cmd, const newer::BindDescriptorSetsInfo* info) {
  HookedDevice& device = device_of(cmd);
  if (has_compute(info->stageFlags))
    bind_sets(device, cmd, info->layout, info->firstSet,
              {info->pDescriptorSets, info->descriptorSetCount},
              {info->pDynamicOffsets, info->dynamicOffsetCount});
  const ValidationSubject subject(device.next_dispatch(cmd, has_compute(info->stageFlags)));
  device.next.CmdBindDescriptorSets2(cmd, info);
}

void CmdPushConstants(VkCommandBuffer cmd, VkPipelineLayout layout, VkShaderStageFlags stages,
                      uint32_t offset, uint32_t size, const void* values) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).state.push(stages, offset, bytes_at(values, size)); });
  const ValidationSubject subject(device.next_dispatch(cmd, has_compute(stages)));
  device.next.CmdPushConstants(cmd, layout, stages, offset, size, values);
}

void CmdPushConstants2(VkCommandBuffer cmd, const newer::PushConstantsInfo* info) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] {
    device.recording(cmd).state.push(info->stageFlags, info->offset,
                                     bytes_at(info->pValues, info->size));
  });
  const ValidationSubject subject(device.next_dispatch(cmd, has_compute(info->stageFlags)));
  device.next.CmdPushConstants2(cmd, info);
}

void CmdPushDescriptorSet(VkCommandBuffer cmd, VkPipelineBindPoint point, VkPipelineLayout layout,
                          uint32_t set, uint32_t count, const VkWriteDescriptorSet* writes) {
  HookedDevice& device = device_of(cmd);
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE)
    push_writes(device, cmd, layout, set, {writes, count});
  const ValidationSubject subject(
      device.next_dispatch(cmd, point == VK_PIPELINE_BIND_POINT_COMPUTE));
  device.next.CmdPushDescriptorSet(cmd, point, layout, set, count, writes);
}

void CmdPushDescriptorSet2(VkCommandBuffer cmd, const newer::PushDescriptorSetInfo* info) {
  HookedDevice& device = device_of(cmd);
  if (has_compute(info->stageFlags))
    push_writes(device, cmd, info->layout, info->set,
                {info->pDescriptorWrites, info->descriptorWriteCount});
  const ValidationSubject subject(device.next_dispatch(cmd, has_compute(info->stageFlags)));
  device.next.CmdPushDescriptorSet2(cmd, info);
}

void CmdPushDescriptorSetWithTemplate(VkCommandBuffer cmd, VkDescriptorUpdateTemplate update,
                                      VkPipelineLayout layout, uint32_t set, const void* data) {
  HookedDevice& device = device_of(cmd);
  push_template(device, cmd, update, layout, set, data);
  device.next.CmdPushDescriptorSetWithTemplate(cmd, update, layout, set, data);
}

void CmdPushDescriptorSetWithTemplate2(VkCommandBuffer cmd,
                                       const newer::PushDescriptorSetWithTemplateInfo* info) {
  HookedDevice& device = device_of(cmd);
  push_template(device, cmd, info->descriptorUpdateTemplate, info->layout, info->set, info->pData);
  device.next.CmdPushDescriptorSetWithTemplate2(cmd, info);
}

void CmdBeginConditionalRenderingEXT(VkCommandBuffer cmd,
                                     const VkConditionalRenderingBeginInfoEXT* info) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).state.conditional = true; });
  device.next.CmdBeginConditionalRenderingEXT(cmd, info);
}

void CmdEndConditionalRenderingEXT(VkCommandBuffer cmd) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).state.conditional = false; });
  device.next.CmdEndConditionalRenderingEXT(cmd);
}

}  // namespace vkr::layer
