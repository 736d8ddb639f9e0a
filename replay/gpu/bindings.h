// Descriptor set layouts, pipeline layouts and descriptor sets, made from a list of bindings.
#pragma once

#include <set>
#include <vector>

#include "replay/gpu/device.h"

namespace vkr::gpu {

// The contents of one descriptor. `type` says which of the other members is used. A descriptor
// without a type is left unwritten.
struct Descriptor {
  VkDescriptorBufferInfo buffer{};
  std::optional<VkDescriptorType> type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkDescriptorImageInfo image{};
  VkBufferView texels = VK_NULL_HANDLE;
};

// One binding of a descriptor set, with a descriptor for each array element.
struct Binding {
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  std::vector<Descriptor> elements;
  // Only the flags whose features are enabled on the device are applied.
  VkDescriptorBindingFlags flags = 0;
  std::set<VkDescriptorType> mutable_types;
  Bytes data;  // The contents of an inline uniform block, which has no `elements`.

  uint32_t count() const { return elements.size() + data.size(); }
};

// A pipeline layout and its descriptor set layouts. Two layouts are compatible if their bindings
// differ only in the contents of the descriptors.
class Layout {
 public:
  Layout(const Device& device, const std::vector<Binding>& bindings, uint32_t push_bytes);

  VkPipelineLayout handle() const { return layout_.get(); }
  bool is_updated_after_bind() const { return update_after_bind_; }
  const std::vector<Owned<VkDescriptorSetLayout>>& sets() const { return sets_; }

 private:
  std::vector<Owned<VkDescriptorSetLayout>> sets_;
  Owned<VkPipelineLayout> layout_;
  bool update_after_bind_ = false;
};

// One descriptor set for each set of a layout, written with the descriptors of `bindings`.
class DescriptorSets {
 public:
  DescriptorSets(const Device& device, const Layout& layout, const std::vector<Binding>& bindings);

  void bind(VkCommandBuffer cmd) const;

 private:
  VkPipelineLayout layout_;
  Owned<VkDescriptorPool> pool_;
  std::vector<VkDescriptorSet> sets_;
  // These are all 0, because the range of a captured view already includes its dynamic offset.
  std::vector<uint32_t> dynamic_offsets_;
};

}  // namespace vkr::gpu
