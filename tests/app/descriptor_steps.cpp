// Steps that lay out and write descriptors.
#include <algorithm>

#include "common/base/text.h"
#include "common/os/files.h"
#include "common/spirv/module.h"
#include "replay/gpu/buffer.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

// A binding is [number, type, count, flags], and then perhaps immutable samplers or mutable types.
void set_layout(Player& player, const Json& step) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<VkDescriptorBindingFlags> flags;
  std::deque<std::vector<VkSampler>> samplers;
  std::deque<std::vector<VkDescriptorType>> types;
  std::vector<VkMutableDescriptorTypeListEXT> lists;
  for (const Json& binding : step["bindings"]) {
    samplers.emplace_back();
    types.emplace_back();
    for (const Json& item : binding.size() > 4 ? binding[4] : Json::array()) {
      if (item.is_string())
        samplers.back().push_back(player.get<VkSampler>(item));
      else
        types.back().push_back(item);
    }
    // Vulkan says that pImmutableSamplers is ignored for types without a sampler, so pass an
    // invalid pointer.
    const VkSampler* none = has_sampler(binding[1]) || binding[1] == VK_DESCRIPTOR_TYPE_MUTABLE_EXT
                                ? nullptr
                                : reinterpret_cast<const VkSampler*>(8);
    bindings.push_back({binding[0], binding[1], binding[2], VK_SHADER_STAGE_COMPUTE_BIT,
                        samplers.back().empty() ? none : samplers.back().data()});
    flags.push_back(binding[3]);
    lists.push_back({static_cast<uint32_t>(types.back().size()), types.back().data()});
  }
  const auto count = static_cast<uint32_t>(bindings.size());
  const VkMutableDescriptorTypeCreateInfoEXT mutables{
      VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT, nullptr, count, lists.data()};
  const VkDescriptorSetLayoutBindingFlagsCreateInfo more{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO,
      std::ranges::any_of(lists, &VkMutableDescriptorTypeListEXT::descriptorTypeCount) ? &mutables
                                                                                       : nullptr,
      count, flags.data()};
  const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             &more, step.value("flags", 0U), count,
                                             bindings.data()};
  MAKE(DescriptorSetLayout, step["id"], info);
}

void set(Player& player, const Json& step) {
  std::vector<VkDescriptorPoolSize> sizes;
  for (int type = 0; type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC; ++type)
    sizes.push_back({VkDescriptorType(type), 32});
  if (step.contains("more")) sizes.push_back({step["more"][0], step["more"][1]});
  const VkDescriptorPoolInlineUniformBlockCreateInfo blocks{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, nullptr, 4};
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      sizes.back().type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK ? &blocks : nullptr,
      step.value("pool_flags", 0U),
      1,
      static_cast<uint32_t>(sizes.size()),
      sizes.data()};
  auto* set_layout = player.get<VkDescriptorSetLayout>(step["layout"]);
  const VkDescriptorSetAllocateInfo info{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
      MAKE(DescriptorPool, step["id"].get<std::string>() + " pool", pool), 1, &set_layout};
  VkDescriptorSet made = VK_NULL_HANDLE;
  CHECKED(AllocateDescriptorSets, player.device, &info, &made);
  player.handles[step["id"]] = made;
}

// The item is [view, sampler, layout]. A null entry becomes an invalid value, which Vulkan says is
// ignored for the descriptor's type.
VkDescriptorImageInfo image_info(const Player& player, const Json& item) {
  return {
      item[1].is_null() ? reinterpret_cast<VkSampler>(0xBAD0) : player.get<VkSampler>(item[1]),
      item[0].is_null() ? reinterpret_cast<VkImageView>(0xBAD0) : player.get<VkImageView>(item[0]),
      item[2]};
}

// Writes descriptors, by the method that "via" chooses. Push descriptors go to set 0 of "layout".
// With "repeat", the last range is written that many more times, each starting after the one
// before. With "times", the whole list is written that many times in a row.
void write(Player& player, const Json& step) {
  std::vector<VkDescriptorBufferInfo> infos;
  for (const Json& range : step.value("ranges", Json::array()))
    infos.push_back({range[0].is_null() ? VK_NULL_HANDLE : player.get<VkBuffer>(range[0]), range[1],
                     range[2].is_null() ? VK_WHOLE_SIZE : range[2].get<uint64_t>()});
  for (size_t i = step.value("repeat", 0U); i > 0; --i)
    infos.push_back(
        {infos.back().buffer, infos.back().offset + infos.back().range, infos.back().range});
  const size_t period = infos.size();
  infos.resize(period * step.value("times", 1U));
  for (size_t i = period; i < infos.size(); ++i) infos[i] = infos[i - period];
  std::vector<VkDescriptorImageInfo> images;
  for (const Json& item : step.value("images", Json::array()))
    images.push_back(image_info(player, item));
  const Bytes data = from_hex(step.value("data", "")).value();
  const VkWriteDescriptorSetInlineUniformBlock block{
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr,
      static_cast<uint32_t>(data.size()), data.data()};
  const void* raw = !data.empty()    ? static_cast<const void*>(data.data())
                    : images.empty() ? static_cast<const void*>(infos.data())
                                     : images.data();
  static_assert(sizeof infos[0] == sizeof images[0]);
  const std::string via = step.value("via", "write");
  const bool pushed = via.starts_with("push");
  VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                             data.empty() ? nullptr : &block,
                             pushed ? VK_NULL_HANDLE : player.get<VkDescriptorSet>(step["set"]),
                             step["binding"],
                             step.value("element", 0U),
                             static_cast<uint32_t>(infos.size() + images.size() + data.size()),
                             step["type"],
                             images.data(),
                             infos.data()};
  // Pointers that Vulkan says are ignored are made invalid, to catch a layer that reads them.
  if (images.empty()) write.pImageInfo = reinterpret_cast<const VkDescriptorImageInfo*>(8);
  if (!is_buffer_descriptor(write.descriptorType))
    write.pBufferInfo = reinterpret_cast<const VkDescriptorBufferInfo*>(8);
  VkBufferView texels = VK_NULL_HANDLE;
  if (is_texel_descriptor(write.descriptorType)) {
    const VkBufferViewCreateInfo view{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                      nullptr,
                                      0,
                                      infos[0].buffer,
                                      step["format"],
                                      infos[0].offset,
                                      infos[0].range};
    texels = MAKE(BufferView, "texels", view);
    write.pTexelBufferView = &texels;
  }
  VkCommandBuffer cmd = pushed ? player.get<VkCommandBuffer>(step["cmd"]) : VK_NULL_HANDLE;
  VkPipelineLayout layout = pushed ? player.get<VkPipelineLayout>(step["layout"]) : VK_NULL_HANDLE;
  VkDescriptorUpdateTemplate update = VK_NULL_HANDLE;
  if (via.find("template") != std::string::npos) {
    const VkDescriptorUpdateTemplateEntry entry{
        write.dstBinding, write.dstArrayElement, write.descriptorCount, write.descriptorType, 0,
        sizeof infos[0]};
    const VkDescriptorUpdateTemplateCreateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
        nullptr,
        0,
        1,
        &entry,
        VkDescriptorUpdateTemplateType(pushed ? 1 : 0),
        player.get<VkDescriptorSetLayout>(step["set_layout"]),
        VK_PIPELINE_BIND_POINT_COMPUTE,
        layout,
        0};
    update = MAKE(DescriptorUpdateTemplate, "template", info);
  }
  using Command2 = void (*)(VkCommandBuffer, const void*);
  const newer::PushDescriptorSetInfo push2{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                           .layout = layout,
                                           .descriptorWriteCount = 1,
                                           .pDescriptorWrites = &write};
  const newer::PushDescriptorSetWithTemplateInfo template2{
      .descriptorUpdateTemplate = update, .layout = layout, .pData = raw};
  if (via == "write") CALL(UpdateDescriptorSets, player.device, 1, &write, 0, nullptr);
  if (via == "template")
    CALL(UpdateDescriptorSetWithTemplate, player.device, write.dstSet, update, raw);
  if (via == "push")
    CALL(CmdPushDescriptorSetKHR, cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &write);
  if (via == "push_template")
    CALL(CmdPushDescriptorSetWithTemplateKHR, cmd, update, layout, 0, raw);
  if (via == "push2") player.function<Command2>("vkCmdPushDescriptorSet2KHR")(cmd, &push2);
  if (via == "push_template2")
    player.function<Command2>("vkCmdPushDescriptorSetWithTemplate2KHR")(cmd, &template2);
}

void copy(Player& player, const Json& step) {
  const VkCopyDescriptorSet info{VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET,
                                 nullptr,
                                 player.get<VkDescriptorSet>(step["source"]),
                                 0,
                                 0,
                                 player.get<VkDescriptorSet>(step["set"]),
                                 0,
                                 0,
                                 step["count"]};
  CALL(UpdateDescriptorSets, player.device, 0, nullptr, 1, &info);
}

// Writes a descriptor into the memory of a descriptor buffer, as element "element" of a binding.
void put_descriptor(Player& player, const Json& step) {
  VkPhysicalDeviceDescriptorBufferPropertiesEXT sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &sizes};
  CALL(GetPhysicalDeviceProperties2, player.physical.handle, &all);
  VkDescriptorGetInfoEXT info{VK_STRUCTURE_TYPE_DESCRIPTOR_GET_INFO_EXT, nullptr, step["type"]};
  VkDescriptorAddressInfoEXT range{VK_STRUCTURE_TYPE_DESCRIPTOR_ADDRESS_INFO_EXT};
  VkDescriptorImageInfo image{};
  size_t size_bytes = sizes.storageBufferDescriptorSize;
  if (step.contains("image")) {
    image = image_info(player, step["image"]);
    info.data.pCombinedImageSampler = &image;
    size_bytes = sizes.combinedImageSamplerDescriptorSize;
  } else {
    range.address = device_address(player, step["range"]);
    range.range = step["range"][2];
    info.data.pStorageBuffer = &range;
  }
  VkDeviceSize offset = 0;
  CALL(GetDescriptorSetLayoutBindingOffsetEXT, player.device,
       player.get<VkDescriptorSetLayout>("set layout"), step["binding"], &offset);
  Memory& into = player.memories.at(step["memory"]);
  CALL(GetDescriptorEXT, player.device, &info, size_bytes,
       &into.bytes[step["offset"].get<size_t>() + offset + size_bytes * step.value("element", 0U)]);
  into.printed = false;
}

void bind_descriptor_buffer(Player& player, const Json& step) {
  auto* cmd = player.get<VkCommandBuffer>(step["cmd"]);
  const VkDescriptorBufferBindingInfoEXT info{VK_STRUCTURE_TYPE_DESCRIPTOR_BUFFER_BINDING_INFO_EXT,
                                              nullptr, device_address(player, {step["buffer"], 0}),
                                              step["usage"]};
  CALL(CmdBindDescriptorBuffersEXT, cmd, 1, &info);
  const uint32_t index = 0;
  const VkDeviceSize offset = step["offset"];
  CALL(CmdSetDescriptorBufferOffsetsEXT, cmd, VK_PIPELINE_BIND_POINT_COMPUTE,
       player.get<VkPipelineLayout>("layout"), 0, 1, &index, &offset);
}

}  // namespace

Steps descriptor_steps() {
  return {{"set_layout", set_layout},
          {"set", set},
          {"write", write},
          {"copy", copy},
          {"put_descriptor", put_descriptor},
          {"bind_descriptor_buffer", bind_descriptor_buffer}};
}

}  // namespace vkr::test
