#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "common/capture.h"

namespace vkr::layer {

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
  DescriptorSet(std::shared_ptr<const SetLayout> layout, uint64_t created_at)
      : layout_(std::move(layout)), created_at_(created_at), bindings_(layout_->bindings.size()) {}

  const SetLayout& layout() const { return *layout_; }
  uint64_t created_at() const { return created_at_; }

  void write(const VkWriteDescriptorSet& write, uint64_t now);
  void write(const UpdateTemplate& update, const void* data, uint64_t now);
  void copy_from(DescriptorSet& source, const VkCopyDescriptorSet& copy);

  // The elements of a binding, up to the last that was written.
  std::vector<BufferDescriptor> read(uint32_t binding);

 private:
  // Calls `visit(index, descriptor)` for `count` descriptors, running on into later bindings.
  template <typename Visit>
  void for_each(uint32_t binding, uint32_t element, uint32_t count, Visit visit);
  void write_buffers(uint32_t binding, uint32_t element, uint32_t count, const void* infos,
                     size_t stride, uint64_t now);

  std::shared_ptr<const SetLayout> layout_;
  uint64_t created_at_;
  // Update-after-bind lets several threads use one set at a time.
  std::mutex mutex_;
  std::vector<std::vector<BufferDescriptor>> bindings_;
};

struct DescriptorPool {
  std::unordered_set<VkDescriptorSet> sets;
};

}  // namespace vkr::layer
