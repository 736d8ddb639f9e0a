#pragma once

#include <set>
#include <vector>

#include "replay/gpu/device.h"

namespace vkr::gpu {

// Of these, the type says which counts. Without one, nothing is written.
struct Descriptor {
  VkDescriptorBufferInfo buffer{};
  std::optional<VkDescriptorType> type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkDescriptorImageInfo image{};
  VkBufferView texels = VK_NULL_HANDLE;
};

// One binding, with a descriptor for each element.
struct Binding {
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  std::vector<Descriptor> elements;
  VkDescriptorBindingFlags flags = 0;  // Those that the device has are applied.
  std::set<VkDescriptorType> mutable_types;
  Bytes data;  // Of an inline uniform block, which has no elements.

  uint32_t count() const { return elements.size() + data.size(); }
};

// A pipeline layout for some bindings. Layouts made from bindings of one shape are compatible.
class Layout {
 public:
  Layout(const Device& device, const std::vector<Binding>& bindings, uint32_t push_bytes);

  VkPipelineLayout handle() const { return layout_.get(); }
  bool is_updated_after_bind() const { return after_bind_; }
  const std::vector<Owned<VkDescriptorSetLayout>>& sets() const { return sets_; }

 private:
  std::vector<Owned<VkDescriptorSetLayout>> sets_;
  Owned<VkPipelineLayout> layout_;
  bool after_bind_ = false;
};

class DescriptorSets {
 public:
  DescriptorSets(const Device& device, const Layout& layout, const std::vector<Binding>& bindings);

  void bind(VkCommandBuffer cmd) const;

 private:
  VkPipelineLayout layout_;
  Owned<VkDescriptorPool> pool_;
  std::vector<VkDescriptorSet> sets_;
  std::vector<uint32_t> dynamic_offsets_;  // All 0: a view's range has its offset already.
};

}  // namespace vkr::gpu
