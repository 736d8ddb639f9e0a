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

struct Descriptor {
  void* object = nullptr;  // The VkBuffer, VkBufferView or VkImageView.
  VkSampler sampler = VK_NULL_HANDLE;
  uint64_t offset = 0;  // For one in a descriptor buffer, which has no VkBuffer: the address.
  uint64_t range = 0;
  // By Device::clock, or 0 for never. An object created later only has the same handle.
  uint64_t written_at = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_MAX_ENUM;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  VkFormat format = VK_FORMAT_UNDEFINED;  // Of a texel buffer in a descriptor buffer.
  bool by_address = false;
};

// `info` is what a VkWriteDescriptorSet has for that type.
Descriptor make_descriptor(VkDescriptorType type, const void* info, uint64_t now);

struct UpdateTemplate {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint bind_point = VK_PIPELINE_BIND_POINT_COMPUTE;
};

class DescriptorSet {
 public:
  DescriptorSet(std::shared_ptr<const IndexedLayout> layout, uint64_t created_at)
      : layout_(std::move(layout)), created_at_(created_at) {}

  const IndexedLayout& layout() const { return *layout_; }
  uint64_t created_at() const { return created_at_; }

  void write(const VkWriteDescriptorSet& write, uint64_t now);
  void write(const UpdateTemplate& update, const void* data, uint64_t now);
  void copy_from(DescriptorSet& source, const VkCopyDescriptorSet& copy);

  // The elements of a binding, up to the last that was written.
  std::vector<Descriptor> read(uint32_t binding) {
    return read(places(layout_->starts, binding, 0, std::nullopt));
  }
  Bytes read_inline(uint32_t binding);

 private:
  // In descriptors_ or inline_, by the layout's starts. A count runs on into later bindings;
  // without one, it is the binding's own.
  Range places(const std::vector<uint64_t>& starts, uint32_t binding, uint32_t element,
               std::optional<uint32_t> count) const;
  std::vector<Descriptor> read(Range range);
  // Sets each descriptor to `value(index in the range)`.
  template <typename Value>
  void fill(Range range, Value value);
  void write(const VkDescriptorUpdateTemplateEntry& where, const void* infos, uint64_t now);
  void write_inline(Range range, const void* data);

  std::shared_ptr<const IndexedLayout> layout_;
  std::vector<Descriptor> descriptors_;  // Grows as it is written.
  Bytes inline_;
  uint64_t created_at_;
  std::mutex mutex_;  // Only where update-after-bind lets several threads use the set at a time.
};

struct DescriptorPool {
  std::unordered_set<VkDescriptorSet> sets;
};

}  // namespace vkr::layer
