#include "layer/trace/new_memory.h"

#include "common/format/unwritten_pattern.h"
#include "layer/base/messages.h"
#include "layer/state/image_transfers.h"

namespace vkr::layer {
namespace {

// Memory that is imported, exported or cleared by the driver has contents that Vulkan defines.
bool starts_undefined(const VkMemoryAllocateInfo& info) {
  constexpr VkMemoryAllocateFlags kAddressFlags = 0x7;
  bool is_plain = true;
  for_each_in_chain(info.pNext, [&](uint32_t type, const void* item) {
    if (type == VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO)
      is_plain &=
          (static_cast<const VkMemoryAllocateFlagsInfo*>(item)->flags & ~kAddressFlags) == 0;
    else
      is_plain &= type == VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO ||
                  type == VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT;
  });
  return is_plain;
}

}  // namespace

void mark_new_memory(const Device& device, Memory& memory, const VkMemoryAllocateInfo& info) {
  constexpr uint64_t kMaxFilledBytes = 1 << 30;
  memory.starts_undefined = starts_undefined(info);
  if (!memory.starts_undefined) return;
  if ((device.facts.memory.memoryTypes[memory.type].propertyFlags &
       VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) == 0)
    return report_event(DeviceOnlyMemory{
        device.identity(), {allocation_id(memory.created_at), {0, info.allocationSize}}});
  void* data = nullptr;
  if (device.next.MapMemory(device.handle, memory.handle, 0, VK_WHOLE_SIZE, 0, &data) != VK_SUCCESS)
    return;
  write_unwritten_pattern(
      {static_cast<uint32_t*>(data), std::min(info.allocationSize, kMaxFilledBytes) / 4});
  const VkMappedMemoryRange all{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory.handle, 0,
                                VK_WHOLE_SIZE};
  device.next.FlushMappedMemoryRanges(device.handle, 1, &all);
  device.next.UnmapMemory(device.handle, memory.handle);
}

std::optional<QueueCommand> discard_command(Device& device, VkImage handle,
                                            const VkImageSubresourceRange& range) {
  // The bits from TRANSFER_SRC to INPUT_ATTACHMENT. Later ones are for video and host copies.
  constexpr VkImageUsageFlags kTracedUsage = 0xFF;
  const Image* image = device.images.find(handle);
  if (image == nullptr || !image->memory || !image->memory->starts_undefined ||
      image->info.linear || (image->info.usage & ~kTracedUsage) != 0 ||
      (image->info.flags & VK_IMAGE_CREATE_ALIAS_BIT) != 0)
    return std::nullopt;
  ImageTransfer parts(device);
  parts.add(handle, VK_IMAGE_LAYOUT_UNDEFINED, nullptr, 1, &range);
  return QueueCommand{.kind = QueueCommand::kDiscard, .accesses = std::move(parts.accesses)};
}

}  // namespace vkr::layer
