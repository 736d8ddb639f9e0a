// Hooks for VK_EXT_descriptor_buffer.
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"

namespace vkr::layer {
namespace {

void set_offsets(HookedDevice& device, VkCommandBuffer cmd, uint32_t first,
                 std::span<const uint32_t> buffers, const VkDeviceSize* offsets) {
  device.guarded([&] {
    for (uint32_t i = 0; i < buffers.size(); ++i)
      device.recording(cmd).state.set(first + i) = {.buffer = buffers[i],
                                                    .buffer_offset = offsets[i]};
  });
}

// A set of embedded samplers holds only immutable samplers. Its layout has those, so an empty set
// with that layout describes it fully.
void embed_samplers(HookedDevice& device, VkCommandBuffer cmd, VkPipelineLayout handle,
                    uint32_t set) {
  device.guarded([&] {
    ComputeState& state = device.recording(cmd).state;
    state.set(set) = {};
    if (const PipelineLayout* layout = device.pipeline_layouts.find(handle))
      state.pushed_set(*layout, set);
  });
}

}  // namespace

void GetDescriptorEXT(VkDevice handle, const VkDescriptorGetInfoEXT* info, size_t size_bytes,
                      void* code) {
  HookedDevice& device = device_of(handle);
  device.next.GetDescriptorEXT(handle, info, size_bytes, code);
  if (settings().captures())
    device.guarded(
        [&] { device.descriptor_decoder.add(*info, bytes_at(code, size_bytes), ++device.clock); });
}

void CmdBindDescriptorBuffersEXT(VkCommandBuffer cmd, uint32_t count,
                                 const VkDescriptorBufferBindingInfoEXT* infos) {
  HookedDevice& device = device_of(cmd);
  // Each info must repeat its buffer's usage, to which CreateBuffer added TRANSFER_SRC.
  std::vector<VkDescriptorBufferBindingInfoEXT> changed;
  device.guarded([&] {
    std::vector<uint64_t>& addresses = device.recording(cmd).state.descriptor_buffers;
    addresses.clear();
    for (const VkDescriptorBufferBindingInfoEXT& info : std::span(infos, count))
      addresses.push_back(info.address);
    changed.assign(infos, infos + count);
    for (VkDescriptorBufferBindingInfoEXT& info : changed)
      if (settings().captures()) info.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  });
  device.next.CmdBindDescriptorBuffersEXT(cmd, count, changed.empty() ? infos : changed.data());
}

void CmdSetDescriptorBufferOffsetsEXT(VkCommandBuffer cmd, VkPipelineBindPoint point,
                                      VkPipelineLayout layout, uint32_t first, uint32_t count,
                                      const uint32_t* buffers, const VkDeviceSize* offsets) {
  HookedDevice& device = device_of(cmd);
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE)
    set_offsets(device, cmd, first, {buffers, count}, offsets);
  device.next.CmdSetDescriptorBufferOffsetsEXT(cmd, point, layout, first, count, buffers, offsets);
}

void CmdSetDescriptorBufferOffsets2EXT(VkCommandBuffer cmd,
                                       const newer::SetDescriptorBufferOffsetsInfoEXT* info) {
  HookedDevice& device = device_of(cmd);
  if ((info->stageFlags & VK_SHADER_STAGE_COMPUTE_BIT) != 0)
    set_offsets(device, cmd, info->firstSet, {info->pBufferIndices, info->setCount},
                info->pOffsets);
  device.next.CmdSetDescriptorBufferOffsets2EXT(cmd, info);
}

void CmdBindDescriptorBufferEmbeddedSamplersEXT(VkCommandBuffer cmd, VkPipelineBindPoint point,
                                                VkPipelineLayout layout, uint32_t set) {
  HookedDevice& device = device_of(cmd);
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE) embed_samplers(device, cmd, layout, set);
  device.next.CmdBindDescriptorBufferEmbeddedSamplersEXT(cmd, point, layout, set);
}

void CmdBindDescriptorBufferEmbeddedSamplers2EXT(
    VkCommandBuffer cmd, const newer::BindDescriptorBufferEmbeddedSamplersInfoEXT* info) {
  HookedDevice& device = device_of(cmd);
  if ((info->stageFlags & VK_SHADER_STAGE_COMPUTE_BIT) != 0)
    embed_samplers(device, cmd, info->layout, info->set);
  device.next.CmdBindDescriptorBufferEmbeddedSamplers2EXT(cmd, info);
}

}  // namespace vkr::layer
