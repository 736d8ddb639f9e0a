#include "replay/gpu/buffer.h"

#include <bit>

#include "common/error.h"

namespace vkr::gpu {

std::optional<uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                         const Placement& placement, uint32_t allowed_types) {
  constexpr VkMemoryPropertyFlags kSpecial = VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT |
                                             VK_MEMORY_PROPERTY_PROTECTED_BIT |
                                             VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  std::optional<uint32_t> best;
  int best_score = 0;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    const VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
    if ((allowed_types >> i & 1) == 0 || (flags & placement.required) != placement.required ||
        (flags & (placement.forbidden | (kSpecial & ~placement.required))) != 0)
      continue;
    if (placement.type == i && flags == placement.required) return i;
    const int score = 32 * std::popcount(flags & placement.preferred) - std::popcount(flags);
    if (!best || score > best_score) {
      best = i;
      best_score = score;
    }
  }
  return best;
}

Buffer::Buffer(const Device& device, uint64_t size_bytes, const Placement& placement,
               VkBufferUsageFlags usage)
    : size_bytes_(size_bytes) {
  const VkPhysicalDeviceMemoryProperties& memory = device.physical().memory;
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  info.size = size_bytes;
  info.usage = usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  buffer_ = VKR_CREATE(vk, device.handle(), Buffer, info);
  VkMemoryRequirements needs;
  vk.GetBufferMemoryRequirements(device.handle(), handle(), &needs);
  const std::optional<uint32_t> type = find_memory_type(memory, placement, needs.memoryTypeBits);
  if (!type)
    throw Error::could_not("{} has no memory for buffers that is {}; try another --memory",
                           device.physical().name(),
                           join(flag_names("VkMemoryPropertyFlagBits", placement.required), " | "));
  properties_ = memory.memoryTypes[*type].propertyFlags;

  const VkMemoryAllocateFlagsInfo addressable{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                              VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo allocation{
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 ? &addressable : nullptr, needs.size,
      *type};
  memory_ = make_owned(device.handle(), allocation, vk.AllocateMemory, vk.FreeMemory,
                       strf("vkAllocateMemory for {}", size_text(needs.size)).c_str());
  expect_success(vk.BindBufferMemory(device.handle(), handle(), memory_.get(), 0),
                 "vkBindBufferMemory");
  if ((placement.required & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0)
    expect_success(vk.MapMemory(device.handle(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_),
                   "vkMapMemory");
}

void record_copy(VkCommandBuffer cmd, const Buffer& from, const Buffer& to, const RangeSet& ranges,
                 uint64_t offset) {
  std::vector<VkBufferCopy> copies;
  for (const Range& range : ranges)
    copies.push_back({offset + range.begin, offset + range.begin, range.size()});
  if (!copies.empty())
    vk.CmdCopyBuffer(cmd, from.handle(), to.handle(), copies.size(), copies.data());
}

}  // namespace vkr::gpu
