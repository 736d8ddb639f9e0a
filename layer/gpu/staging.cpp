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

uint32_t device_local_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed) {
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i)
    if ((allowed >> i & 1) != 0 &&
        (memory.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0)
      return i;
  throw Error::could_not("the device has no local memory for buffers");
}

uint64_t padded(uint64_t size_bytes) {
  return (size_bytes + kTexelAlignment - 1) / kTexelAlignment * kTexelAlignment;
}

}  // namespace

uint64_t Staging::total_bytes(const std::vector<uint64_t>& sizes_bytes) {
  uint64_t total = 0;
  for (const uint64_t size_bytes : sizes_bytes) total += padded(size_bytes);
  return total;
}

Staging::Staging(Device& device, const std::vector<uint64_t>& sizes_bytes, StagingPool* pool)
    : device_(device) {
  // Slots share blocks because devices limit the number of allocations. The block size is well
  // under the smallest maxMemoryAllocationSize.
  constexpr uint64_t kBlockBytes = 256 << 20;
  while (slots_.size() < sizes_bytes.size()) {
    size_t end = slots_.size();
    uint64_t block_bytes = padded(sizes_bytes[end++]);
    while (end < sizes_bytes.size() && block_bytes + sizes_bytes[end] <= kBlockBytes)
      block_bytes += padded(sizes_bytes[end++]);
    uint64_t start = 0;
    try {
      if (pool != nullptr)
        std::tie(blocks_.emplace_back(), start) = pool->take(block_bytes);
      else
        blocks_.push_back(std::make_shared<StagingBlock>(device, block_bytes));
    } catch (const Error& error) {
      throw Error::could_not("{} of staging memory could not be allocated: {}",
                             size_text(block_bytes), error.what());
    }
    const ByteView all = bytes_at(blocks_.back()->mapped, start + block_bytes);
    for (uint64_t offset = start; slots_.size() < end; offset += padded(slots_.back().bytes.size()))
      slots_.push_back(
          {blocks_.back()->target, offset, all.subspan(offset, sizes_bytes[slots_.size()])});
  }
}

OwnBuffer::OwnBuffer(const Device& device, uint64_t size_bytes, Place place,
                     VkBufferUsageFlags more_usage) {
  const DeviceFunctions& next = device.next;
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  info.size = size_bytes;
  info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | more_usage;
  handle = VKR_CREATE(next, device.handle, Buffer, info);
  VkMemoryRequirements needs;
  next.GetBufferMemoryRequirements(device.handle, handle.get(), &needs);
  const auto choose_type = place == kOnHost ? readback_type : device_local_type;
  const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                        choose_type(device.facts.memory, needs.memoryTypeBits)};
  is_coherent = (device.facts.memory.memoryTypes[allocation.memoryTypeIndex].propertyFlags &
                 VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
  memory = make_owned(device.handle, allocation, next.AllocateMemory, next.FreeMemory,
                      "vkAllocateMemory");
  expect_success(next.BindBufferMemory(device.handle, handle.get(), memory.get(), 0),
                 "vkBindBufferMemory");
}

StagingBlock::StagingBlock(const Device& device, uint64_t size, VkBufferUsageFlags more_usage)
    : on_host(device, size, OwnBuffer::kOnHost, more_usage),
      size_bytes(size),
      target(on_host.handle.get()) {
  expect_success(
      device.next.MapMemory(device.handle, on_host.memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped),
      "vkMapMemory");
}

std::shared_ptr<StagingBlock> StagingPool::unused_block(uint64_t size_bytes) {
  const auto is_unused = [](const auto& block) { return block.use_count() == 1; };
  uint64_t total_bytes = size_bytes;
  for (const std::shared_ptr<StagingBlock>& block : blocks_) {
    if (is_unused(block) && block->size_bytes >= size_bytes && block->size_bytes <= 2 * size_bytes)
      return block;
    total_bytes += block->size_bytes;
  }
  if (total_bytes > kept_bytes_) std::erase_if(blocks_, is_unused);
  return blocks_.emplace_back(make_block_(size_bytes));
}

std::pair<std::shared_ptr<StagingBlock>, uint64_t> StagingPool::take(uint64_t size_bytes) {
  constexpr uint64_t kSharedBlockBytes = 8 << 20;
  const std::lock_guard lock(mutex_);
  if (size_bytes > kSharedBlockBytes / 2) return {unused_block(size_bytes), 0};
  if (!shared_ || used_bytes_ + size_bytes > shared_->size_bytes) {
    shared_.reset();
    shared_ = unused_block(kSharedBlockBytes);
    used_bytes_ = 0;
  }
  return {shared_, std::exchange(used_bytes_, used_bytes_ + size_bytes)};
}

void Staging::invalidate() const {
  for (const std::shared_ptr<StagingBlock>& block : blocks_) {
    if (block->on_host.is_coherent) continue;
    const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr,
                                    block->on_host.memory.get(), 0, VK_WHOLE_SIZE};
    expect_success(device_.next.InvalidateMappedMemoryRanges(device_.handle, 1, &range),
                   "vkInvalidateMappedMemoryRanges");
  }
}

}  // namespace vkr::layer
