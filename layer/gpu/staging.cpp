#include "layer/gpu/staging.h"

#include <algorithm>

#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// Prefers cached memory, because reading write-combined memory is about sixty times slower. After
// that it prefers memory that does not use up the application's VRAM.
uint32_t readback_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed) {
  int best_score = -1;
  uint32_t best = 0;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    const VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
    if ((allowed >> i & 1) == 0 || (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) == 0 ||
        (flags & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD) != 0)
      continue;
    const int score = ((flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0 ? 2 : 0) +
                      ((flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) == 0 ? 1 : 0);
    if (score > best_score) {
      best_score = score;
      best = i;
    }
  }
  if (best_score < 0) throw Error::could_not("the device has no memory that the host can read");
  return best;
}

}  // namespace

Staging::Staging(Device& device, const std::vector<uint64_t>& sizes_bytes, StagingPool* pool)
    : device_(device) {
  // Slots share blocks because devices limit the number of allocations. The block size is well
  // under the smallest maxMemoryAllocationSize.
  constexpr uint64_t kBlockBytes = 256 << 20;
  const auto padded = [](uint64_t size_bytes) {
    return (size_bytes + kTexelAlignment - 1) / kTexelAlignment * kTexelAlignment;
  };
  while (slots_.size() < sizes_bytes.size()) {
    size_t end = slots_.size();
    uint64_t total_bytes = padded(sizes_bytes[end++]);
    while (end < sizes_bytes.size() && total_bytes + sizes_bytes[end] <= kBlockBytes)
      total_bytes += padded(sizes_bytes[end++]);
    uint64_t start = 0;
    try {
      if (pool != nullptr)
        std::tie(blocks_.emplace_back(), start) = pool->take(device, total_bytes);
      else
        blocks_.push_back(std::make_shared<StagingBlock>(device, total_bytes));
    } catch (const Error& error) {
      throw Error::could_not("{} of staging memory could not be allocated: {}",
                             size_text(total_bytes), error.what());
    }
    const ByteView all = bytes_at(blocks_.back()->mapped, start + total_bytes);
    for (uint64_t offset = start; slots_.size() < end; offset += padded(slots_.back().bytes.size()))
      slots_.push_back(
          {blocks_.back()->buffer.get(), offset, all.subspan(offset, sizes_bytes[slots_.size()])});
  }
}

StagingBlock::StagingBlock(const Device& device, uint64_t size) : size_bytes(size) {
  const DeviceFunctions& next = device.next;
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  info.size = size_bytes;
  info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  buffer = VKR_CREATE(next, device.handle, Buffer, info);
  VkMemoryRequirements needs;
  next.GetBufferMemoryRequirements(device.handle, buffer.get(), &needs);
  const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                        readback_type(device.facts.memory, needs.memoryTypeBits)};
  memory = make_owned(device.handle, allocation, next.AllocateMemory, next.FreeMemory,
                      "vkAllocateMemory");
  expect_success(next.BindBufferMemory(device.handle, buffer.get(), memory.get(), 0),
                 "vkBindBufferMemory");
  expect_success(next.MapMemory(device.handle, memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped),
                 "vkMapMemory");
}

std::pair<std::shared_ptr<StagingBlock>, uint64_t> StagingPool::take(const Device& device,
                                                                     uint64_t size_bytes) {
  constexpr uint64_t kLeastBlockBytes = 8 << 20;
  const std::lock_guard lock(mutex_);
  if (blocks_.empty() || used_bytes_ + size_bytes > blocks_.back()->size_bytes) {
    const auto is_free = [](const auto& block) { return block.use_count() == 1; };
    const auto found = std::ranges::find_if(blocks_, [&](const auto& block) {
      return is_free(block) && block->size_bytes >= size_bytes &&
             block->size_bytes <= 2 * std::max(size_bytes, kLeastBlockBytes);
    });
    if (found != blocks_.end()) {
      std::swap(*found, blocks_.back());
    } else {
      auto block = std::make_shared<StagingBlock>(device, std::max(size_bytes, kLeastBlockBytes));
      std::erase_if(blocks_, is_free);
      blocks_.push_back(std::move(block));
    }
    used_bytes_ = 0;
  }
  return {blocks_.back(), std::exchange(used_bytes_, used_bytes_ + size_bytes)};
}

void Staging::invalidate() const {
  for (const std::shared_ptr<StagingBlock>& block : blocks_) {
    const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr,
                                    block->memory.get(), 0, VK_WHOLE_SIZE};
    expect_success(device_.next.InvalidateMappedMemoryRanges(device_.handle, 1, &range),
                   "vkInvalidateMappedMemoryRanges");
  }
}

}  // namespace vkr::layer
