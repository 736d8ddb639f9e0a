#include "layer/descriptor_set.h"

#include <algorithm>
#include <cstring>

namespace vkr::layer {

IndexedLayout::IndexedLayout(SetLayout layout) : SetLayout(std::move(layout)), starts{0} {
  for (const LayoutBinding& binding : bindings) {
    starts.push_back(starts.back() + (is_buffer_descriptor(binding.type) ? binding.count : 0));
    updated_after_bind = updated_after_bind || (binding.flags & kLateBindingFlags) != 0;
  }
}

Range DescriptorSet::places(uint32_t binding, uint32_t element,
                            std::optional<uint32_t> count) const {
  const std::vector<LayoutBinding>& all = layout_->bindings;
  const LayoutBinding* found = binding < all.size() && all[binding].binding == binding
                                   ? &all[binding]
                                   : layout_->find(binding);
  if (found == nullptr || !is_buffer_descriptor(found->type)) return {};
  const uint64_t begin =
      std::min(layout_->starts[found - all.data()] + element, layout_->starts.back());
  return {begin, std::min(begin + count.value_or(found->count), layout_->starts.back())};
}

template <typename Value>
void DescriptorSet::fill(Range range, Value value) {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (layout_->updated_after_bind) lock.lock();
  if (descriptors_.size() < range.end) descriptors_.resize(range.end);
  for (size_t i = 0; i < range.size(); ++i) descriptors_[range.begin + i] = value(i);
}

std::vector<BufferDescriptor> DescriptorSet::read(Range range) {
  const std::lock_guard lock(mutex_);
  range.end = std::min<uint64_t>(range.end, descriptors_.size());
  while (range.end > range.begin && descriptors_[range.end - 1].written_at == 0) --range.end;
  if (range.end <= range.begin) return {};
  return {descriptors_.data() + range.begin, descriptors_.data() + range.end};
}

void DescriptorSet::write_buffers(Range range, const void* infos, size_t stride, uint64_t now) {
  fill(range, [&](size_t index) {
    VkDescriptorBufferInfo info;
    std::memcpy(&info, static_cast<const char*>(infos) + index * stride, sizeof info);
    return BufferDescriptor{info.buffer, info.offset, info.range, now};
  });
}

// Of any other type than a buffer the place is empty, so pBufferInfo, which may hold junk, is not
// read.
void DescriptorSet::write(const VkWriteDescriptorSet& write, uint64_t now) {
  write_buffers(places(write.dstBinding, write.dstArrayElement, write.descriptorCount),
                write.pBufferInfo, sizeof(VkDescriptorBufferInfo), now);
}

void DescriptorSet::write(const UpdateTemplate& update, const void* data, uint64_t now) {
  for (const VkDescriptorUpdateTemplateEntry& entry : update.entries)
    write_buffers(places(entry.dstBinding, entry.dstArrayElement, entry.descriptorCount),
                  static_cast<const char*>(data) + entry.offset, entry.stride, now);
}

void DescriptorSet::copy_from(DescriptorSet& source, const VkCopyDescriptorSet& copy) {
  const std::vector<BufferDescriptor> values =
      source.read(source.places(copy.srcBinding, copy.srcArrayElement, copy.descriptorCount));
  // What comes from a mutable binding is not known to us, and so counts as never written.
  fill(places(copy.dstBinding, copy.dstArrayElement, copy.descriptorCount),
       [&](size_t index) { return index < values.size() ? values[index] : BufferDescriptor{}; });
}

}  // namespace vkr::layer
