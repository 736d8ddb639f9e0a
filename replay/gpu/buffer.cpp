#include "replay/gpu/buffer.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "common/base/error.h"

namespace vkr::gpu {

std::optional<uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                         const Placement& placement, uint32_t allowed_types) {
  constexpr VkMemoryPropertyFlags kOnlyIfRequired = VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT |
                                                    VK_MEMORY_PROPERTY_PROTECTED_BIT |
                                                    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  std::optional<uint32_t> best;
  int best_score = 0;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    const VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
    if ((allowed_types >> i & 1) == 0 || (flags & placement.required) != placement.required ||
        (flags & (placement.forbidden | (kOnlyIfRequired & ~placement.required))) != 0)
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
    : device_(&device), size_bytes_(size_bytes) {
  const VkPhysicalDeviceMemoryProperties& memory = device.physical().memory;
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  info.size = size_bytes;
  info.usage = usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  constexpr auto kHostAllocation = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  const VkExternalMemoryBufferCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, kHostAllocation};
  if (placement.imported) info.pNext = &external;
  if (placement.imported && !device.features().enabled(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
    throw Error::could_not("{} cannot import host memory; try another --memory",
                           device.physical().name());
  buffer_ = VKR_CREATE(vk, device.handle(), Buffer, info);
  VkMemoryRequirements requirements;
  vk.GetBufferMemoryRequirements(device.handle(), handle(), &requirements);
  VkImportMemoryHostPointerInfoEXT import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                          nullptr, kHostAllocation};
  if (placement.imported) {
    // The largest minImportedHostPointerAlignment that Vulkan allows. It applies to both the
    // pointer and the size.
    constexpr uint64_t kAlignment = 1 << 16;
    requirements.size = (requirements.size + kAlignment - 1) / kAlignment * kAlignment;
    imported_memory_ = allocate_aligned(requirements.size, kAlignment);
    import.pHostPointer = imported_memory_.get();
    VkMemoryHostPointerPropertiesEXT allowed{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    expect_success(vk.GetMemoryHostPointerPropertiesEXT(device.handle(), kHostAllocation,
                                                        imported_memory_.get(), &allowed),
                   "vkGetMemoryHostPointerPropertiesEXT");
    requirements.memoryTypeBits &= allowed.memoryTypeBits;
  }
  const std::optional<uint32_t> type =
      find_memory_type(memory, placement, requirements.memoryTypeBits);
  if (!type)
    throw Error::could_not(
        "{} has no memory for buffers that is {}{}; try another --memory", device.physical().name(),
        join(flag_names("VkMemoryPropertyFlagBits", placement.required), " | "),
        placement.forbidden == 0
            ? ""
            : " and not " +
                  join(flag_names("VkMemoryPropertyFlagBits", placement.forbidden), " | "));
  properties_ = memory.memoryTypes[*type].propertyFlags;

  const bool has_address = (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  const VkMemoryAllocateFlagsInfo addressable{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              placement.imported ? &import : nullptr,
                                              VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        has_address ? &addressable : addressable.pNext,
                                        requirements.size, *type};
  memory_ = make_owned(device.handle(), allocation, vk.AllocateMemory, vk.FreeMemory,
                       strf("vkAllocateMemory for {}", size_text(requirements.size)).c_str());
  expect_success(vk.BindBufferMemory(device.handle(), handle(), memory_.get(), 0),
                 "vkBindBufferMemory");
  const VkBufferDeviceAddressInfo address_info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                               nullptr, handle()};
  if (has_address) address_ = vk.GetBufferDeviceAddress(device.handle(), &address_info);
  if ((placement.required & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0)
    expect_success(vk.MapMemory(device.handle(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_),
                   "vkMapMemory");
}

void record_copy(VkCommandBuffer cmd, const Buffer& from, const Buffer& to, const RangeSet& ranges,
                 uint64_t offset) {
  std::vector<VkBufferCopy> copies;
  uint64_t size_bytes = 0;
  const auto flush = [&] {
    if (copies.empty()) return;
    to.device().count_transfer(cmd, std::exchange(size_bytes, 0));
    vk.CmdCopyBuffer(cmd, from.handle(), to.handle(), copies.size(), copies.data());
    copies.clear();
  };
  for (const Range& range : ranges)
    for (uint64_t at = range.begin; at < range.end; at += kChunkBytes) {
      copies.push_back({offset + at, offset + at, std::min(kChunkBytes, range.end - at)});
      size_bytes += copies.back().size;
      if (size_bytes >= kChunkBytes) flush();
    }
  flush();
}

void record_fill(VkCommandBuffer cmd, const Buffer& buffer, Range range, uint32_t word) {
  for (uint64_t at = range.begin; at < range.end; at += kChunkBytes) {
    const uint64_t size_bytes = std::min(kChunkBytes, range.end - at);
    buffer.device().count_transfer(cmd, size_bytes);
    vk.CmdFillBuffer(cmd, buffer.handle(), at, size_bytes, word);
  }
}

std::shared_ptr<void> allocate_aligned(size_t size_bytes, size_t alignment) {
  const std::align_val_t boundary{alignment};
  return {::operator new(size_bytes, boundary),
          [=](void* memory) { ::operator delete(memory, boundary); }};
}

}  // namespace vkr::gpu
