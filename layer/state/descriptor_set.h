// The layer's copy of the contents of each descriptor set.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "layer/state/objects.h"

namespace vkr::layer {

// The flags that allow a binding to be written after a command buffer has bound its set.
constexpr uint32_t kLateBindingFlags = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
                                       VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;

struct Descriptor {
  void* object = nullptr;  // The VkBuffer, VkBufferView or VkImageView.
  VkSampler sampler = VK_NULL_HANDLE;
  // In a descriptor buffer there is no VkBuffer, and this is the device address.
  uint64_t offset = 0;
  uint64_t range = 0;
  // The value of Device::clock at the write, or 0 if there was none. An object that was created
  // later is not the one that was written, even if it has the same handle.
  uint64_t written_at = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_MAX_ENUM;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  VkFormat format = VK_FORMAT_UNDEFINED;  // Only for a texel buffer in a descriptor buffer.
  bool by_address = false;
};

// `info` points to what a VkWriteDescriptorSet holds for one descriptor of that type, such as a
// VkDescriptorBufferInfo. It may be null.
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

  // Returns the elements of a binding, up to the last one that was written.
  std::vector<Descriptor> read(uint32_t binding) {
    return read(places(layout_->starts, binding, 0, std::nullopt));
  }
  std::vector<Descriptor> read(uint32_t binding, Range elements);
  Bytes read_inline(uint32_t binding);

 private:
  // Returns a range of indices into descriptors_ or inline_, depending on which of the layout's
  // arrays `starts` is. As in a descriptor write, `count` may run on into the following bindings.
  // Without a count, the range ends where the binding ends.
  Range places(const std::vector<uint64_t>& starts, uint32_t binding, uint32_t element,
               std::optional<uint32_t> count) const;
  std::vector<Descriptor> read(Range range);
  // Sets each descriptor to `value(index in the range)`.
  template <typename Value>
  void fill(Range range, Value value);
  void write(const VkDescriptorUpdateTemplateEntry& where, const void* infos, uint64_t now);
  void write_inline(Range range, const void* data);

  std::shared_ptr<const IndexedLayout> layout_;
  std::vector<Descriptor> descriptors_;  // Only as long as the last write needed.
  Bytes inline_;
  uint64_t created_at_;
  // Descriptor writes take this lock only if IndexedLayout::is_read_late is set. For other
  // sets, Vulkan forbids a write while another thread uses the set.
  std::mutex mutex_;
};

struct DescriptorPool {
  std::unordered_set<VkDescriptorSet> sets;
};

}  // namespace vkr::layer
