// Steps that make and fill objects.
#include <algorithm>

#include "common/base/text.h"
#include "common/os/files.h"
#include "common/spirv/module.h"
#include "replay/gpu/buffer.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

constexpr auto kHost = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

// Only the bytes from "start" on are filled and printed.
void memory(Player& player, const Json& step) {
  constexpr uint64_t kPage = 4096;
  const uint64_t start = step.value("start", uint64_t{0});
  const uint64_t size_bytes = (start + step["size"].get<uint64_t>()) / kPage * kPage + kPage;
  VkImportMemoryHostPointerInfoEXT import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                          player.strange, kHost};
  VkMemoryHostPointerPropertiesEXT allowed{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT,
                                           nullptr, ~0U};
  const bool imported = step.value("imported", false);
  if (imported) {
    const std::shared_ptr<void> host = gpu::allocate_aligned(size_bytes, kPage);
    import.pHostPointer = host.get();
    player.destroyers.emplace_back("host memory", [host] {});
    CHECKED(GetMemoryHostPointerPropertiesEXT, player.device, kHost, import.pHostPointer, &allowed);
  }
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        imported ? &import : player.strange,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, player.has_addresses ? &flags : flags.pNext,
      size_bytes,
      step.value("type", gpu::find_memory_type(player.physical.memory, gpu::Placement::for_host(),
                                               allowed.memoryTypeBits)
                             .value())};
  Memory& made = player.memories[step["id"]];
  made.handle = player.make<VkDeviceMemory>(
      step["id"], info, player.function<PFN_vkAllocateMemory>("vkAllocateMemory"),
      player.function<PFN_vkFreeMemory>("vkFreeMemory"));
  void* mapped = nullptr;
  CHECKED(MapMemory, player.device, made.handle, 0, VK_WHOLE_SIZE, 0, &mapped);
  made.bytes = {static_cast<uint8_t*>(mapped) + start, step["size"].get<size_t>()};
  const Bytes data = from_hex(step["data"].get<std::string>()).value();
  for (size_t done = 0; !data.empty() && done < made.bytes.size();) {
    const ByteView from = done == 0 ? ByteView(data) : made.bytes.first(done);
    const size_t count = std::min(from.size(), made.bytes.size() - done);
    std::memcpy(&made.bytes[done], from.data(), count);
    done += count;
  }
  const VkMappedMemoryRange all{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, made.handle, 0,
                                VK_WHOLE_SIZE};
  CHECKED(FlushMappedMemoryRanges, player.device, 1, &all);
}

void store(Player& player, const Json& step) {
  const Bytes data = from_hex(step["data"].get<std::string>()).value();
  std::ranges::copy(data, &player.memories.at(step["memory"]).bytes[step["at"]]);
}

// Addresses differ from run to run, so such memory is not printed.
void store_address(Player& player, const Json& step) {
  Memory& into = player.memories.at(step["memory"]);
  const uint64_t address = device_address(player, step["of"]) ^ step.value("xor", uint64_t{0});
  std::memcpy(&into.bytes[step["at"]], &address, sizeof address);
  into.printed = false;
}

void buffer(Player& player, const Json& step) {
  const newer::BufferUsageFlags2CreateInfo usage2{.usage = step["usage"]};
  const bool second_form = step.value("usage2", false);
  const VkExternalMemoryBufferCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, kHost};
  const void* chain = step.value("imported", false) ? &external : player.strange;
  const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, second_form ? &usage2 : chain,
                                0, step["size"], second_form ? 0 : step["usage"].get<uint32_t>()};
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

void shader_object(Player& player, const Json& step, const Words& words,
                   const VkSpecializationInfo& constants) {
  auto* set_layout = player.get<VkDescriptorSetLayout>("set layout");
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, 4};
  const newer::ShaderCreateInfoEXT info{.stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                        .codeType = 1,
                                        .codeSize = words.size() * 4,
                                        .pCode = words.data(),
                                        .pName = "main",
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &set_layout,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range,
                                        .pSpecializationInfo = &constants};
  void* made = nullptr;
  expect_success(
      player.function<VkResult (*)(VkDevice, uint32_t, const void*, const void*, void**)>(
          "vkCreateShadersEXT")(player.device, 1, &info, nullptr, &made),
      "vkCreateShadersEXT");
  player.keep(step["id"], made,
              player.function<void (*)(VkDevice, void*, const void*)>("vkDestroyShaderEXT"));
  player.handles[step["id"].get<std::string>() + " is an object"] = made;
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
  if (step.value("object", false)) return shader_object(player, step, words, constants);
  const std::string entry = step.value("entry", "main");
  VkComputePipelineCreateInfo info{
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      player.strange,
      step.value("flags", 0U),
      {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT,
       VK_NULL_HANDLE, entry.c_str(), &constants},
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

}  // namespace

uint64_t device_address(const Player& player, const Json& place) {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       player.get<VkBuffer>(place[0])};
  return CALL(GetBufferDeviceAddress, player.device, &info) + place[1].get<uint64_t>();
}

Steps object_steps() {
  return {{"memory", memory}, {"buffer", buffer},     {"destroy", destroy},
          {"layout", layout}, {"pipeline", pipeline}, {"store_address", store_address},
          {"store", store}};
}

}  // namespace vkr::test
