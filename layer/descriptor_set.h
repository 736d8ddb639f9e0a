#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "layer/objects.h"

namespace vkr::layer {

// Those that let a binding be written after a command buffer has bound it.
constexpr uint32_t kLateBindingFlags = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
                                       VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;

struct BufferDescriptor {
  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t offset = 0;
  uint64_t range = 0;
  // By Device::clock, or 0 for never. A buffer created later only has the same handle.
  uint64_t written_at = 0;

  bool same_as(const BufferDescriptor& other) const {
    return buffer == other.buffer && offset == other.offset && range == other.range &&
           (written_at == 0) == (other.written_at == 0);
  }
};

struct UpdateTemplate {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint bind_point = VK_PIPELINE_BIND_POINT_COMPUTE;
};

// The buffer descriptors of one set. Those of other types are not kept.
class DescriptorSet {
 public:
  DescriptorSet(std::shared_ptr<const IndexedLayout> layout, uint64_t created_at)
      : layout_(std::move(layout)), created_at_(created_at) {}

  const SetLayout& layout() const { return *layout_; }
  uint64_t created_at() const { return created_at_; }

  void write(const VkWriteDescriptorSet& write, uint64_t now);
  void write(const UpdateTemplate& update, const void* data, uint64_t now);
  void copy_from(DescriptorSet& source, const VkCopyDescriptorSet& copy);

  // The elements of a binding, up to the last that was written.
  std::vector<BufferDescriptor> read(uint32_t binding) {
    return read(places(binding, 0, std::nullopt));
  }

 private:
  // In descriptors_. A count runs on into later bindings; without one, it is the binding's own.
  Range places(uint32_t binding, uint32_t element, std::optional<uint32_t> count) const;
  std::vector<BufferDescriptor> read(Range range);
  // Sets each descriptor to `value(index in the range)`.
  template <typename Value>
  void fill(Range range, Value value);
  void write_buffers(Range range, const void* infos, size_t stride, uint64_t now);

  std::shared_ptr<const IndexedLayout> layout_;
  std::vector<BufferDescriptor> descriptors_;  // Grows as it is written.
  uint64_t created_at_;
  std::mutex mutex_;  // Only where update-after-bind lets several threads use the set at a time.
};

struct DescriptorPool {
  std::unordered_set<VkDescriptorSet> sets;
};

}  // namespace vkr::layer
