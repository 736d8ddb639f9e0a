// Memory and buffers.
#include "layer/device.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// A buffer's create info with TRANSFER_SRC added, so that we may copy from it.
class CopyableBufferInfo {
 public:
  explicit CopyableBufferInfo(const VkBufferCreateInfo& given) : info_(given) {
    using Usage2 = newer::BufferUsageFlags2CreateInfo;
    constexpr uint64_t kBindable =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    const auto* usage2 = find_in_chain<Usage2>(given.pNext, Usage2::kType);
    usage_ = usage2 != nullptr ? usage2->usage : given.usage;
    if ((given.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0) obstacle_ = "is sparse";
    if ((given.flags & VK_BUFFER_CREATE_PROTECTED_BIT) != 0) obstacle_ = "is in protected memory";
    if (!settings().captures() || obstacle_ != nullptr || (usage_ & kBindable) == 0 ||
        (usage_ & VK_BUFFER_USAGE_TRANSFER_SRC_BIT) != 0)
      return;
    if (usage2 == nullptr) {
      info_.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    } else if (usage2 == given.pNext) {
      usage2_ = *usage2;
      usage2_.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
      info_.pNext = &usage2_;
    } else {
      obstacle_ =
          "has VkBufferUsageFlags2CreateInfo behind another struct, and no TRANSFER_SRC usage";
    }
  }
  CopyableBufferInfo(const CopyableBufferInfo&) = delete;
  CopyableBufferInfo& operator=(const CopyableBufferInfo&) = delete;

  const VkBufferCreateInfo* get() const { return &info_; }
  Buffer record(uint64_t now) const { return {info_.size, usage_, now, obstacle_}; }

 private:
  VkBufferCreateInfo info_;
  newer::BufferUsageFlags2CreateInfo usage2_;
  uint64_t usage_ = 0;
  const char* obstacle_ = nullptr;
};

void note_bound(Device& device, VkBuffer handle, VkDeviceMemory memory, uint64_t offset) {
  Buffer& buffer = known(device.buffers.find(handle), "buffer");
  buffer.memory = device.memories.share(memory);
  buffer.memory_offset = offset;
}

}  // namespace

VkResult AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  Device& device = device_of(handle);
  const VkResult result = device.next.AllocateMemory(handle, info, allocator, memory);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      const auto* import = find_in_chain<VkImportMemoryHostPointerInfoEXT>(
          info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
      const bool imported = import != nullptr && import->handleType != 0;
      device.memories.add(*memory, std::make_shared<Memory>(
                                       Memory{info->memoryTypeIndex, imported, ++device.clock}));
    });
  return result;
}

void FreeMemory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  Device& device = device_of(handle);
  destroy_when_returned(device, device.memories, memory, allocator, device.next.FreeMemory);
}

VkResult CreateBuffer(VkDevice handle, const VkBufferCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
  Device& device = device_of(handle);
  const CopyableBufferInfo copyable(*info);
  const VkResult result = device.next.CreateBuffer(handle, copyable.get(), allocator, buffer);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      device.buffers.add(*buffer, std::make_shared<Buffer>(copyable.record(++device.clock)));
    });
  return result;
}

void DestroyBuffer(VkDevice handle, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
  Device& device = device_of(handle);
  destroy_when_returned(device, device.buffers, buffer, allocator, device.next.DestroyBuffer);
}

// The answer must hold for the buffer that CreateBuffer will really make.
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
  Device& device = device_of(handle);
  device.guarded([&] { note_bound(device, buffer, memory, offset); });
  return device.next.BindBufferMemory(handle, buffer, memory, offset);
}

VkResult BindBufferMemory2(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo* infos) {
  Device& device = device_of(handle);
  device.guarded([&] {
    for (const VkBindBufferMemoryInfo& info : std::span(infos, count))
      note_bound(device, info.buffer, info.memory, info.memoryOffset);
  });
  return device.next.BindBufferMemory2(handle, count, infos);
}

}  // namespace vkr::layer
