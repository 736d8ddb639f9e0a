// Steps that make and fill objects.
#include <algorithm>

#include "common/files.h"
#include "common/spirv_module.h"
#include "common/text.h"
#include "replay/gpu/buffer.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

void memory(Player& player, const Json& step) {
  const VkMemoryAllocateInfo info{
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, step["size"].get<uint64_t>() + 256,
      gpu::find_memory_type(player.physical.memory, gpu::Placement::for_host()).value()};
  Memory& made = player.memories[step["id"]];
  made.handle = player.make<VkDeviceMemory>(
      step["id"], info, player.function<PFN_vkAllocateMemory>("vkAllocateMemory"),
      player.function<PFN_vkFreeMemory>("vkFreeMemory"));
  void* mapped = nullptr;
  CHECKED(MapMemory, player.device, made.handle, 0, VK_WHOLE_SIZE, 0, &mapped);
  made.bytes = {static_cast<uint8_t*>(mapped), step["size"].get<size_t>()};
  const Bytes data = from_hex(step["data"].get<std::string>()).value();
  for (size_t i = 0; i < made.bytes.size(); ++i) made.bytes[i] = data[i % data.size()];
}

void buffer(Player& player, const Json& step) {
  const newer::BufferUsageFlags2CreateInfo usage2{.usage = step["usage"]};
  const bool second_form = step.value("usage2", false);
  const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                second_form ? &usage2 : nullptr, 0, step["size"],
                                second_form ? 0 : step["usage"].get<uint32_t>()};
  VkBuffer made = MAKE(Buffer, step["id"], info);
  VkMemoryRequirements needs;
  CALL(GetBufferMemoryRequirements, player.device, made, &needs);
  CHECKED(BindBufferMemory, player.device, made, player.get<VkDeviceMemory>(step["memory"]),
          step["offset"]);
}

void destroy(Player& player, const Json& step) {
  const auto found = std::ranges::find_if(
      player.destroyers, [&](const auto& entry) { return step["id"] == entry.first; });
  found->second();
  player.destroyers.erase(found);
  player.memories.erase(step["id"]);
}

void set_layout(Player& player, const Json& step) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<VkDescriptorBindingFlags> flags;
  for (const Json& binding : step["bindings"]) {
    bindings.push_back({binding[0], binding[1], binding[2], VK_SHADER_STAGE_COMPUTE_BIT});
    flags.push_back(binding[3]);
  }
  const auto count = static_cast<uint32_t>(bindings.size());
  const VkDescriptorSetLayoutBindingFlagsCreateInfo more{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr, count,
      flags.data()};
  const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             &more, step.value("flags", 0U), count,
                                             bindings.data()};
  MAKE(DescriptorSetLayout, step["id"], info);
}

void layout(Player& player, const Json& step) {
  std::vector<VkDescriptorSetLayout> sets;
  for (const Json& id : step["sets"]) sets.push_back(player.get<VkDescriptorSetLayout>(id));
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, step["push_bytes"]};
  const VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        nullptr,
                                        0,
                                        static_cast<uint32_t>(sets.size()),
                                        sets.data(),
                                        range.size > 0 ? 1U : 0U,
                                        &range};
  MAKE(PipelineLayout, step["id"], info);
}

void pipeline(Player& player, const Json& step) {
  const Words words =
      spirv::words_from(bytes_of(read_file(step["spirv"].get<std::string>())), "the shader");
  VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                words.size() * 4, words.data()};
  const Words values = step.value("constants", Words());
  std::vector<VkSpecializationMapEntry> entries;
  for (uint32_t i = 0; i < values.size(); ++i) entries.push_back({i, 4 * i, 4});
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       values.size() * 4, values.data()};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr,
      player.physical.subgroups.subgroupSize};
  VkComputePipelineCreateInfo info{
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      nullptr,
      step.value("flags", 0U),
      {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT,
       VK_NULL_HANDLE, "main", &constants},
      player.get<VkPipelineLayout>(step["layout"])};
  if (step.value("inline_code", false))
    info.stage.pNext = &code;
  else
    info.stage.module = MAKE(ShaderModule, "module", code);
  if (step.value("require_subgroup_size", false)) info.stage.pNext = &subgroup;
  VkPipeline made = VK_NULL_HANDLE;
  CHECKED(CreateComputePipelines, player.device, VK_NULL_HANDLE, 1, &info, nullptr, &made);
  player.keep(step["id"], made, player.function<PFN_vkDestroyPipeline>("vkDestroyPipeline"));
  if (info.stage.module != VK_NULL_HANDLE) destroy(player, {{"id", "module"}});
  const std::string name = step.value("name", "");
  const VkDebugUtilsObjectNameInfoEXT naming{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                             nullptr, VK_OBJECT_TYPE_PIPELINE,
                                             reinterpret_cast<uint64_t>(made), name.c_str()};
  if (!name.empty()) CHECKED(SetDebugUtilsObjectNameEXT, player.device, &naming);
}

void set(Player& player, const Json& step) {
  std::vector<VkDescriptorPoolSize> sizes;
  for (int type = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
       type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC; ++type)
    sizes.push_back({VkDescriptorType(type), 32});
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr,     step.value("pool_flags", 0U), 1,
      static_cast<uint32_t>(sizes.size()),           sizes.data()};
  auto* set_layout = player.get<VkDescriptorSetLayout>(step["layout"]);
  const VkDescriptorSetAllocateInfo info{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
      MAKE(DescriptorPool, step["id"].get<std::string>() + " pool", pool), 1, &set_layout};
  VkDescriptorSet made = VK_NULL_HANDLE;
  CHECKED(AllocateDescriptorSets, player.device, &info, &made);
  player.handles[step["id"]] = made;
}

// "via" chooses among the ways to write descriptors. Pushes go to set 0 of "layout".
void write(Player& player, const Json& step) {
  std::vector<VkDescriptorBufferInfo> infos;
  for (const Json& range : step["ranges"])
    infos.push_back({range[0].is_null() ? VK_NULL_HANDLE : player.get<VkBuffer>(range[0]), range[1],
                     range[2].is_null() ? VK_WHOLE_SIZE : range[2].get<uint64_t>()});
  const std::string via = step.value("via", "write");
  const bool pushed = via.starts_with("push");
  VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                             nullptr,
                             pushed ? VK_NULL_HANDLE : player.get<VkDescriptorSet>(step["set"]),
                             step["binding"],
                             step.value("element", 0U),
                             static_cast<uint32_t>(infos.size()),
                             step["type"],
                             nullptr,
                             infos.data()};
  VkBufferView texels = VK_NULL_HANDLE;
  if (write.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER) {
    const VkBufferViewCreateInfo view{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                      nullptr,
                                      0,
                                      infos[0].buffer,
                                      VK_FORMAT_R32_SFLOAT,
                                      0,
                                      VK_WHOLE_SIZE};
    texels = MAKE(BufferView, "texels", view);
    write.pTexelBufferView = &texels;
    write.pBufferInfo = reinterpret_cast<const VkDescriptorBufferInfo*>(8);  // To be ignored.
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
      .descriptorUpdateTemplate = update, .layout = layout, .pData = infos.data()};
  if (via == "write") CALL(UpdateDescriptorSets, player.device, 1, &write, 0, nullptr);
  if (via == "template")
    CALL(UpdateDescriptorSetWithTemplate, player.device, write.dstSet, update, infos.data());
  if (via == "push")
    CALL(CmdPushDescriptorSetKHR, cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &write);
  if (via == "push_template")
    CALL(CmdPushDescriptorSetWithTemplateKHR, cmd, update, layout, 0, infos.data());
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

}  // namespace

Steps object_steps() {
  return {
      {"memory", memory}, {"buffer", buffer},     {"destroy", destroy}, {"set_layout", set_layout},
      {"layout", layout}, {"pipeline", pipeline}, {"set", set},         {"write", write},
      {"copy", copy}};
}

}  // namespace vkr::test
