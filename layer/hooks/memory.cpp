// Hooks for device memory, buffers and buffer views.
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"
#include "layer/trace/new_memory.h"

namespace vkr::layer {
namespace {

// A buffer's create info with TRANSFER_SRC usage added, so that a capture can copy from the buffer.
class CopyableBufferInfo {
 public:
  explicit CopyableBufferInfo(const VkBufferCreateInfo& given) : info_(given) {
    using Usage2 = newer::BufferUsageFlags2CreateInfo;
    constexpr uint64_t kBindable = kShaderBufferUsage | kDescriptorBufferUsage |
                                   VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                                   VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const auto* usage2 = find_in_chain<Usage2>(given.pNext, Usage2::kType);
    usage_ = usage2 != nullptr ? usage2->usage : given.usage;
    if ((given.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0) unsupported_reason_ = "is sparse";
    if ((given.flags & VK_BUFFER_CREATE_PROTECTED_BIT) != 0)
      unsupported_reason_ = "is in protected memory";
    if (!settings().copies_resources() || unsupported_reason_ != nullptr ||
        (usage_ & kBindable) == 0 || (usage_ & VK_BUFFER_USAGE_TRANSFER_SRC_BIT) != 0)
      return;
    if (usage2 == nullptr) {
      info_.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    } else if (usage2 == given.pNext) {
      usage2_ = *usage2;
      usage2_.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
      info_.pNext = &usage2_;
    } else {
      unsupported_reason_ =
          "lacks TRANSFER_SRC usage, and has a VkBufferUsageFlags2CreateInfo that is not first in "
          "its pNext chain";
    }
  }
  CopyableBufferInfo(const CopyableBufferInfo&) = delete;
  CopyableBufferInfo& operator=(const CopyableBufferInfo&) = delete;

  const VkBufferCreateInfo* get() const { return &info_; }
  Buffer record(VkBuffer handle, uint64_t now) const {
    return {{{}, info_.size, now, unsupported_reason_}, handle, usage_};
  }

 private:
  VkBufferCreateInfo info_;
  newer::BufferUsageFlags2CreateInfo usage2_;
  uint64_t usage_ = 0;
  const char* unsupported_reason_ = nullptr;
};

void note_bound(Device& device, VkBuffer handle, VkDeviceMemory memory, uint64_t offset) {
  Buffer& buffer = expect_tracked(device.buffers.find(handle), "buffer");
  const VkBufferDeviceAddressInfo which{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                        handle};
  const bool addressable =
      (buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 && device.facts.has_addresses;
  const uint64_t address =
      addressable ? device.next.GetBufferDeviceAddress(device.handle, &which) : 0;
  const std::lock_guard lock(device.resource_mutex);
  buffer.address = address;
  buffer.memory = device.memories.share(memory);
  buffer.memory_offset = offset;
}

void note_mapped(HookedDevice& device, VkDeviceMemory handle, const void* data, uint64_t offset,
                 uint64_t size_bytes) {
  device.guarded([&] {
    Memory& memory = expect_tracked(device.memories.find(handle), "VkDeviceMemory");
    const std::lock_guard lock(device.resource_mutex);
    memory.mapped = static_cast<const uint8_t*>(data);
    memory.mapped_range = {offset, size_bytes == VK_WHOLE_SIZE ? UINT64_MAX : offset + size_bytes};
    if (settings().traces() && data != nullptr)
      device.tracer.map(allocation_id(memory.created_at), memory.mapped, memory.mapped_range);
    else if (settings().traces())
      device.tracer.unmap(allocation_id(memory.created_at));
  });
}

}  // namespace

VkResult AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.AllocateMemory(handle, info, allocator, memory);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      const auto* import = find_in_chain<VkImportMemoryHostPointerInfoEXT>(
          info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
      const bool imported = import != nullptr && import->handleType != 0;
      const auto record = std::make_shared<Memory>(
          Memory{{}, info->memoryTypeIndex, imported, ++device.clock, *memory});
      if (settings().watches() && settings().watch->marks_unwritten)
        mark_new_memory(device, *record, *info);
      device.memories.add(*memory, record);
    });
  return result;
}

void FreeMemory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  // Memory may be freed while it is mapped.
  if (const Memory* record = settings().traces() ? device.memories.find(memory) : nullptr)
    note_mapped(device, record->handle, nullptr, 0, 0);
  destroy_when_released(device, device.memories, memory, allocator, device.next.FreeMemory);
}

VkResult MapMemory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                   VkMemoryMapFlags flags, void** data) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.MapMemory(handle, memory, offset, size, flags, data);
  if (result == VK_SUCCESS) note_mapped(device, memory, *data, offset, size);
  return result;
}

VkResult MapMemory2(VkDevice handle, const newer::MemoryMapInfo* info, void** data) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.MapMemory2(handle, info, data);
  if (result == VK_SUCCESS) note_mapped(device, info->memory, *data, info->offset, info->size);
  return result;
}

void UnmapMemory(VkDevice handle, VkDeviceMemory memory) {
  HookedDevice& device = device_of(handle);
  note_mapped(device, memory, nullptr, 0, 0);
  device.next.UnmapMemory(handle, memory);
}

VkResult UnmapMemory2(VkDevice handle, const newer::MemoryUnmapInfo* info) {
  HookedDevice& device = device_of(handle);
  note_mapped(device, info->memory, nullptr, 0, 0);
  return device.next.UnmapMemory2(handle, info);
}

VkResult CreateBuffer(VkDevice handle, const VkBufferCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
  HookedDevice& device = device_of(handle);
  const CopyableBufferInfo copyable(*info);
  const VkResult result = device.next.CreateBuffer(handle, copyable.get(), allocator, buffer);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      device.buffers.add(*buffer,
                         std::make_shared<Buffer>(copyable.record(*buffer, ++device.clock)));
    });
  return result;
}

void DestroyBuffer(VkDevice handle, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  destroy_when_released(device, device.buffers, buffer, allocator, device.next.DestroyBuffer);
}

// The requirements must be those of the buffer that CreateBuffer will create, with the added usage.
void GetDeviceBufferMemoryRequirements(VkDevice handle,
                                       const VkDeviceBufferMemoryRequirements* info,
                                       VkMemoryRequirements2* requirements) {
  const CopyableBufferInfo copyable(*info->pCreateInfo);
  VkDeviceBufferMemoryRequirements changed = *info;
  changed.pCreateInfo = copyable.get();
  device_of(handle).next.GetDeviceBufferMemoryRequirements(handle, &changed, requirements);
}

VkResult BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                          VkDeviceSize offset) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.BindBufferMemory(handle, buffer, memory, offset);
  if (result == VK_SUCCESS) device.guarded([&] { note_bound(device, buffer, memory, offset); });
  return result;
}

VkResult BindBufferMemory2(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo* infos) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.BindBufferMemory2(handle, count, infos);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      for (const VkBindBufferMemoryInfo& info : std::span(infos, count))
        note_bound(device, info.buffer, info.memory, info.memoryOffset);
    });
  return result;
}

VkResult CreateBufferView(VkDevice handle, const VkBufferViewCreateInfo* info,
                          const VkAllocationCallbacks* allocator, VkBufferView* view) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.CreateBufferView(handle, info, allocator, view);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      device.buffer_views.add(*view, std::make_shared<BufferView>(BufferView{
                                         device.buffers.share(info->buffer), info->format,
                                         info->offset, info->range, ++device.clock}));
    });
  return result;
}

void DestroyBufferView(VkDevice handle, VkBufferView view, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.buffer_views.take(view);
  device.next.DestroyBufferView(handle, view, allocator);
}

}  // namespace vkr::layer
