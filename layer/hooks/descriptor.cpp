// Hooks for descriptor set layouts, descriptor sets and their updates.
#include <algorithm>

#include "layer/hooks/hooks.h"

namespace vkr::layer {
namespace {

std::shared_ptr<const IndexedLayout> describe(Device& device, VkDescriptorSetLayout handle,
                                              const VkDescriptorSetLayoutCreateInfo& info) {
  const auto* flags = find_in_chain<VkDescriptorSetLayoutBindingFlagsCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
  SetLayout layout{info.flags};
  for (uint32_t i = 0; i < info.bindingCount; ++i) {
    const VkDescriptorSetLayoutBinding& given = info.pBindings[i];
    if (given.descriptorCount > 0)
      layout.bindings.push_back(
          {given.binding, given.descriptorType, given.descriptorCount,
           flags != nullptr && i < flags->bindingCount ? flags->pBindingFlags[i] : 0});
  }
  std::ranges::sort(layout.bindings, {}, &LayoutBinding::binding);
  const auto made = std::make_shared<IndexedLayout>(std::move(layout));

  const auto* lists = find_in_chain<VkMutableDescriptorTypeCreateInfoEXT>(
      info.pNext, VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT);
  for (uint32_t i = 0; i < info.bindingCount; ++i) {
    const VkDescriptorSetLayoutBinding& given = info.pBindings[i];
    if (given.descriptorCount == 0) continue;
    if (has_sampler(given.descriptorType) && given.pImmutableSamplers != nullptr)
      for (VkSampler sampler : std::span(given.pImmutableSamplers, given.descriptorCount))
        made->immutable_samplers[given.binding].push_back(device.samplers.share(sampler));
    if (given.descriptorType == VK_DESCRIPTOR_TYPE_MUTABLE_EXT && lists != nullptr &&
        i < lists->mutableDescriptorTypeListCount) {
      const VkMutableDescriptorTypeListEXT& list = lists->pMutableDescriptorTypeLists[i];
      made->mutable_types[given.binding].assign(list.pDescriptorTypes,
                                                list.pDescriptorTypes + list.descriptorTypeCount);
    }
    if ((info.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT) != 0)
      device.next.GetDescriptorSetLayoutBindingOffsetEXT(device.handle, handle, given.binding,
                                                         &made->buffer_offsets[given.binding]);
  }
  return made;
}

void forget_sets(Device& device, VkDescriptorPool pool) {
  if (const auto record = device.descriptor_pools.take(pool))
    for (VkDescriptorSet set : record->sets) device.descriptor_sets.take(set);
}

DescriptorSet& set_of(Device& device, VkDescriptorSet set) {
  return expect_tracked(device.descriptor_sets.find(set), "descriptor set");
}

}  // namespace

VkResult CreateDescriptorSetLayout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo* info,
                                   const VkAllocationCallbacks* allocator,
                                   VkDescriptorSetLayout* layout) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.CreateDescriptorSetLayout(handle, info, allocator, layout);
  if (result == VK_SUCCESS)
    device.guarded([&] { device.set_layouts.add(*layout, describe(device, *layout, *info)); });
  return result;
}

void DestroyDescriptorSetLayout(VkDevice handle, VkDescriptorSetLayout layout,
                                const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.set_layouts.take(layout);
  device.next.DestroyDescriptorSetLayout(handle, layout, allocator);
}

VkResult AllocateDescriptorSets(VkDevice handle, const VkDescriptorSetAllocateInfo* info,
                                VkDescriptorSet* sets) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.AllocateDescriptorSets(handle, info, sets);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      if (device.descriptor_pools.find(info->descriptorPool) == nullptr)
        device.descriptor_pools.add(info->descriptorPool, std::make_shared<DescriptorPool>());
      DescriptorPool& pool = *device.descriptor_pools.find(info->descriptorPool);
      for (uint32_t i = 0; i < info->descriptorSetCount; ++i) {
        const auto layout = device.set_layouts.share(info->pSetLayouts[i]);
        expect_tracked(layout.get(), "descriptor set layout");
        pool.sets.insert(sets[i]);
        device.descriptor_sets.add(sets[i],
                                   std::make_shared<DescriptorSet>(layout, ++device.clock));
      }
    });
  return result;
}

VkResult FreeDescriptorSets(VkDevice handle, VkDescriptorPool pool, uint32_t count,
                            const VkDescriptorSet* sets) {
  HookedDevice& device = device_of(handle);
  if (DescriptorPool* record = device.descriptor_pools.find(pool))
    for (VkDescriptorSet set : std::span(sets, count)) {
      record->sets.erase(set);
      device.descriptor_sets.take(set);
    }
  return device.next.FreeDescriptorSets(handle, pool, count, sets);
}

VkResult ResetDescriptorPool(VkDevice handle, VkDescriptorPool pool,
                             VkDescriptorPoolResetFlags flags) {
  HookedDevice& device = device_of(handle);
  forget_sets(device, pool);
  return device.next.ResetDescriptorPool(handle, pool, flags);
}

void DestroyDescriptorPool(VkDevice handle, VkDescriptorPool pool,
                           const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  forget_sets(device, pool);
  device.next.DestroyDescriptorPool(handle, pool, allocator);
}

void UpdateDescriptorSets(VkDevice handle, uint32_t write_count, const VkWriteDescriptorSet* writes,
                          uint32_t copy_count, const VkCopyDescriptorSet* copies) {
  HookedDevice& device = device_of(handle);
  device.guarded([&] {
    for (const VkWriteDescriptorSet& write : std::span(writes, write_count))
      set_of(device, write.dstSet).write(write, device.now());
    for (const VkCopyDescriptorSet& copy : std::span(copies, copy_count))
      set_of(device, copy.dstSet).copy_from(set_of(device, copy.srcSet), copy);
  });
  // A message does not say which binding it is about, so each write then gets a call of its own.
  for (; write_count > 0 && settings().validates(); --write_count, ++writes) {
    const ValidationSubject subject(
        validation_object(handle_number(writes->dstSet), writes->dstBinding));
    device.next.UpdateDescriptorSets(handle, 1, writes, 0, nullptr);
  }
  device.next.UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
}

VkResult CreateDescriptorUpdateTemplate(VkDevice handle,
                                        const VkDescriptorUpdateTemplateCreateInfo* info,
                                        const VkAllocationCallbacks* allocator,
                                        VkDescriptorUpdateTemplate* update) {
  HookedDevice& device = device_of(handle);
  const VkResult result =
      device.next.CreateDescriptorUpdateTemplate(handle, info, allocator, update);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      const auto record = std::make_shared<UpdateTemplate>();
      const std::span entries(info->pDescriptorUpdateEntries, info->descriptorUpdateEntryCount);
      record->entries.assign(entries.begin(), entries.end());
      if (info->templateType == VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR)
        record->bind_point = info->pipelineBindPoint;
      device.templates.add(*update, record);
    });
  return result;
}

void DestroyDescriptorUpdateTemplate(VkDevice handle, VkDescriptorUpdateTemplate update,
                                     const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.templates.take(update);
  device.next.DestroyDescriptorUpdateTemplate(handle, update, allocator);
}

void UpdateDescriptorSetWithTemplate(VkDevice handle, VkDescriptorSet set,
                                     VkDescriptorUpdateTemplate update, const void* data) {
  HookedDevice& device = device_of(handle);
  device.guarded([&] {
    set_of(device, set)
        .write(expect_tracked(device.templates.find(update), "descriptor update template"), data,
               device.now());
  });
  const ValidationSubject subject(settings().validates() ? validation_object(handle_number(set))
                                                         : 0);
  device.next.UpdateDescriptorSetWithTemplate(handle, set, update, data);
}

}  // namespace vkr::layer
