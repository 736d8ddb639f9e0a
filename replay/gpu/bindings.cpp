#include "replay/gpu/bindings.h"

#include "common/error.h"

namespace vkr::gpu {
namespace {

void expect_within_limits(const PhysicalDevice& device, const std::vector<Binding>& bindings) {
  const VkPhysicalDeviceLimits& limits = device.properties.limits;
  const auto at_most = [&](uint64_t value, uint64_t limit, const char* what) {
    if (value > limit)
      throw Error::could_not("the dispatch needs {} {}, and the limit of {} is {}", value, what,
                             device.name(), limit);
  };
  uint64_t counts[2][2] = {};  // [storage][dynamic]
  for (const Binding& binding : bindings) {
    const bool storage = is_storage_descriptor(binding.type);
    if (is_buffer_descriptor(binding.type))
      counts[storage][is_dynamic_descriptor(binding.type)] += binding.elements.size();
    at_most(binding.set + 1, limits.maxBoundDescriptorSets, "descriptor sets");
    for (const VkDescriptorBufferInfo& element : binding.elements)
      if (element.range != VK_WHOLE_SIZE &&
          !(storage && limits.maxStorageBufferRange == UINT32_MAX))
        at_most(element.range,
                storage ? limits.maxStorageBufferRange : limits.maxUniformBufferRange,
                storage ? "bytes in one storage buffer binding"
                        : "bytes in one uniform buffer binding");
  }
  at_most(counts[1][0] + counts[1][1], limits.maxPerStageDescriptorStorageBuffers,
          "storage buffers");
  at_most(counts[0][0] + counts[0][1], limits.maxPerStageDescriptorUniformBuffers,
          "uniform buffers");
  at_most(counts[1][1], limits.maxDescriptorSetStorageBuffersDynamic, "dynamic storage buffers");
  at_most(counts[0][1], limits.maxDescriptorSetUniformBuffersDynamic, "dynamic uniform buffers");
}

std::vector<VkDescriptorSetLayout> handles_of(
    const std::vector<Owned<VkDescriptorSetLayout>>& sets) {
  std::vector<VkDescriptorSetLayout> handles;
  for (const auto& set : sets) handles.push_back(set.get());
  return handles;
}

}  // namespace

Layout::Layout(const Device& device, const std::vector<Binding>& bindings, uint32_t push_bytes) {
  expect_within_limits(device.physical(), bindings);
  std::vector<std::vector<VkDescriptorSetLayoutBinding>> by_set;
  for (const Binding& binding : bindings) {
    if (by_set.size() <= binding.set) by_set.resize(binding.set + 1);
    by_set[binding.set].push_back({binding.binding, binding.type,
                                   static_cast<uint32_t>(binding.elements.size()),
                                   VK_SHADER_STAGE_COMPUTE_BIT});
  }
  for (const auto& set : by_set) {
    const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               nullptr, 0, static_cast<uint32_t>(set.size()),
                                               set.data()};
    sets_.push_back(VKR_CREATE(vk, device.handle(), DescriptorSetLayout, info));
  }
  const std::vector<VkDescriptorSetLayout> handles = handles_of(sets_);
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes};
  const VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        nullptr,
                                        0,
                                        static_cast<uint32_t>(handles.size()),
                                        handles.data(),
                                        push_bytes > 0 ? 1U : 0U,
                                        &range};
  layout_ = VKR_CREATE(vk, device.handle(), PipelineLayout, info);
}

DescriptorSets::DescriptorSets(const Device& device, const Layout& layout,
                               const std::vector<Binding>& bindings)
    : layout_(layout.handle()), sets_(layout.sets().size()) {
  if (bindings.empty()) return;
  std::vector<VkDescriptorPoolSize> sizes;
  for (const Binding& binding : bindings)
    sizes.push_back({binding.type, static_cast<uint32_t>(binding.elements.size())});
  const auto set_count = static_cast<uint32_t>(sets_.size());
  const VkDescriptorPoolCreateInfo info{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr,     0, set_count,
      static_cast<uint32_t>(sizes.size()),           sizes.data()};
  pool_ = VKR_CREATE(vk, device.handle(), DescriptorPool, info);
  const std::vector<VkDescriptorSetLayout> handles = handles_of(layout.sets());
  const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, pool_.get(), set_count, handles.data()};
  expect_success(vk.AllocateDescriptorSets(device.handle(), &allocation, sets_.data()),
                 "vkAllocateDescriptorSets");

  std::vector<VkWriteDescriptorSet> writes;
  for (const Binding& binding : bindings) {
    writes.push_back({VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, sets_[binding.set],
                      binding.binding, 0, static_cast<uint32_t>(binding.elements.size()),
                      binding.type, nullptr, binding.elements.data()});
    if (is_dynamic_descriptor(binding.type))
      dynamic_offsets_.resize(dynamic_offsets_.size() + binding.elements.size());
  }
  vk.UpdateDescriptorSets(device.handle(), writes.size(), writes.data(), 0, nullptr);
}

void DescriptorSets::bind(VkCommandBuffer cmd) const {
  if (!sets_.empty())
    vk.CmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, sets_.size(),
                             sets_.data(), dynamic_offsets_.size(), dynamic_offsets_.data());
}

}  // namespace vkr::gpu
