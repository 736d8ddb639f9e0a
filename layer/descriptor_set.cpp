#include "layer/descriptor_set.h"

#include <algorithm>
#include <cstring>

namespace vkr::layer {

template <typename Visit>
void DescriptorSet::for_each(uint32_t binding, uint32_t element, uint32_t count, Visit visit) {
  const LayoutBinding* first = layout_->find(binding);
  if (first == nullptr || !is_buffer_descriptor(first->type)) return;
  const std::lock_guard lock(mutex_);
  uint32_t done = 0;
  for (size_t i = first - layout_->bindings.data(); i < bindings_.size() && done < count; ++i) {
    const uint32_t size = layout_->bindings[i].count;
    const uint32_t skipped = std::min(element, size);
    const uint32_t end = skipped + std::min(count - done, size - skipped);
    element -= skipped;
    if (end > skipped && bindings_[i].size() < end) bindings_[i].resize(end);
    for (uint32_t at = skipped; at < end; ++at) visit(done++, bindings_[i][at]);
  }
}

void DescriptorSet::write_buffers(uint32_t binding, uint32_t element, uint32_t count,
                                  const void* infos, size_t stride, uint64_t now) {
  for_each(binding, element, count, [&](uint32_t index, BufferDescriptor& descriptor) {
    VkDescriptorBufferInfo info;
    std::memcpy(&info, static_cast<const char*>(infos) + index * stride, sizeof info);
    descriptor = {info.buffer, info.offset, info.range, now};
  });
}

void DescriptorSet::write(const VkWriteDescriptorSet& write, uint64_t now) {
  // For any other type pBufferInfo is ignored, and may hold junk.
  if (is_buffer_descriptor(write.descriptorType))
    write_buffers(write.dstBinding, write.dstArrayElement, write.descriptorCount, write.pBufferInfo,
                  sizeof(VkDescriptorBufferInfo), now);
}

void DescriptorSet::write(const UpdateTemplate& update, const void* data, uint64_t now) {
  for (const VkDescriptorUpdateTemplateEntry& entry : update.entries)
    if (is_buffer_descriptor(entry.descriptorType))
      write_buffers(entry.dstBinding, entry.dstArrayElement, entry.descriptorCount,
                    static_cast<const char*>(data) + entry.offset, entry.stride, now);
}

void DescriptorSet::copy_from(DescriptorSet& source, const VkCopyDescriptorSet& copy) {
  std::vector<BufferDescriptor> values;
  source.for_each(copy.srcBinding, copy.srcArrayElement, copy.descriptorCount,
                  [&](uint32_t, const BufferDescriptor& value) { values.push_back(value); });
  // What comes from a mutable binding is not known to us, and so counts as never written.
  for_each(copy.dstBinding, copy.dstArrayElement, copy.descriptorCount,
           [&](uint32_t index, BufferDescriptor& descriptor) {
             descriptor = index < values.size() ? values[index] : BufferDescriptor{};
           });
}

std::vector<BufferDescriptor> DescriptorSet::read(uint32_t binding) {
  const LayoutBinding* found = layout_->find(binding);
  if (found == nullptr) return {};
  const std::lock_guard lock(mutex_);
  return bindings_[found - layout_->bindings.data()];
}

}  // namespace vkr::layer
