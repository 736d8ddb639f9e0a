#include "layer/state/descriptor_set.h"

#include <algorithm>

#include "common/vulkan/tables.h"

namespace vkr::layer {
namespace {

constexpr VkDescriptorType kInline = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;

// The data of an update template need not be aligned.
template <typename T>
T load(const void* data) {
  T value;
  std::memcpy(static_cast<void*>(&value), data, sizeof(std::array<T, 1>));
  return value;
}

}  // namespace

IndexedLayout::IndexedLayout(SetLayout layout)
    : SetLayout(std::move(layout)), starts{0}, inline_starts{0} {
  for (const LayoutBinding& binding : bindings) {
    starts.push_back(starts.back() + (binding.type == kInline ? 0 : binding.count));
    inline_starts.push_back(inline_starts.back() + (binding.type == kInline ? binding.count : 0));
    is_read_late = is_read_late || (binding.flags & kLateBindingFlags) != 0 || is_heap(binding);
  }
}

// Handles that the descriptor type ignores may be invalid. They are copied and never used.
Descriptor make_descriptor(VkDescriptorType type, const void* info, uint64_t now) {
  Descriptor made{.written_at = now, .type = type};
  if (info == nullptr) return made;
  if (is_buffer_descriptor(type)) {
    const auto buffer = load<VkDescriptorBufferInfo>(info);
    made.object = buffer.buffer;
    made.offset = buffer.offset;
    made.range = buffer.range;
  } else if (is_texel_descriptor(type)) {
    made.object = load<VkBufferView>(info);
  } else if (is_image_descriptor(type)) {
    const auto image = load<VkDescriptorImageInfo>(info);
    made.object = image.imageView;
    made.sampler = image.sampler;
    made.layout = image.imageLayout;
  } else if (type == VK_DESCRIPTOR_TYPE_SAMPLER) {
    made.sampler = load<VkSampler>(info);
  }
  return made;
}

Range DescriptorSet::places(const std::vector<uint64_t>& starts, uint32_t binding, uint32_t element,
                            std::optional<uint32_t> count) const {
  const std::vector<LayoutBinding>& all = layout_->bindings;
  // A write may start at a binding that has no descriptors. It then begins at the next binding that
  // has some.
  const size_t index =
      binding < all.size() && all[binding].binding == binding
          ? binding
          : std::ranges::lower_bound(all, binding, {}, &LayoutBinding::binding) - all.begin();
  if (index == all.size()) return {};
  const uint64_t begin = std::min(starts[index] + element, starts.back());
  return {begin, count ? std::min(begin + *count, starts.back()) : starts[index + 1]};
}

template <typename Value>
void DescriptorSet::fill(Range range, Value value) {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (layout_->is_read_late) lock.lock();
  // Growing a large vector step by step would hold it twice. Reserved pages cost nothing yet.
  if (range.end > std::max<size_t>(descriptors_.capacity(), 1 << 16))
    descriptors_.reserve(std::min<uint64_t>(layout_->starts.back(), kMaxDescriptors));
  if (descriptors_.size() < range.end) descriptors_.resize(range.end);
  for (size_t i = 0; i < range.size(); ++i) descriptors_[range.begin + i] = value(i);
}

std::vector<Descriptor> DescriptorSet::read(Range range) {
  const std::lock_guard lock(mutex_);
  range.end = std::min<uint64_t>(range.end, descriptors_.size());
  while (range.end > range.begin && descriptors_[range.end - 1].written_at == 0) --range.end;
  if (range.end <= range.begin) return {};
  return {descriptors_.data() + range.begin, descriptors_.data() + range.end};
}

std::vector<Descriptor> DescriptorSet::read(uint32_t binding, Range elements) {
  const Range all = places(layout_->starts, binding, 0, std::nullopt);
  return read({all.begin + elements.begin, std::min(all.begin + elements.end, all.end)});
}

Bytes DescriptorSet::read_inline(uint32_t binding) {
  const Range range = places(layout_->inline_starts, binding, 0, std::nullopt);
  const std::lock_guard lock(mutex_);
  inline_.resize(layout_->inline_starts.back());
  return {inline_.data() + range.begin, inline_.data() + range.end};
}

void DescriptorSet::write_inline(Range range, const void* data) {
  const std::lock_guard lock(mutex_);
  inline_.resize(layout_->inline_starts.back());
  if (range.size() > 0) std::memmove(&inline_[range.begin], data, range.size());
}

void DescriptorSet::write(const VkDescriptorUpdateTemplateEntry& where, const void* infos,
                          uint64_t now) {
  const bool is_inline = where.descriptorType == kInline;
  const Range range = places(is_inline ? layout_->inline_starts : layout_->starts, where.dstBinding,
                             where.dstArrayElement, where.descriptorCount);
  if (is_inline) return write_inline(range, infos);
  // A push of an immutable sampler need not have a valid VkDescriptorImageInfo.
  if (where.descriptorType == VK_DESCRIPTOR_TYPE_SAMPLER &&
      layout_->immutable_samplers.contains(where.dstBinding))
    infos = nullptr;
  fill(range, [&](size_t index) {
    return make_descriptor(
        where.descriptorType,
        infos != nullptr ? static_cast<const char*>(infos) + index * where.stride : nullptr, now);
  });
}

// The array pointers that the descriptor type does not use may be invalid.
void DescriptorSet::write(const VkWriteDescriptorSet& given, uint64_t now) {
  const VkDescriptorType type = given.descriptorType;
  const auto from = [&](const void* infos, size_t stride) {
    write({given.dstBinding, given.dstArrayElement, given.descriptorCount, type, 0, stride}, infos,
          now);
  };
  if (is_buffer_descriptor(type)) return from(given.pBufferInfo, sizeof(VkDescriptorBufferInfo));
  if (is_texel_descriptor(type)) return from(given.pTexelBufferView, sizeof(VkBufferView));
  if (is_image_descriptor(type) || has_sampler(type))
    return from(given.pImageInfo, sizeof(VkDescriptorImageInfo));
  if (type != kInline) return from(nullptr, 0);
  if (const auto* block = find_in_chain<VkWriteDescriptorSetInlineUniformBlock>(
          given.pNext, VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK))
    from(block->pData, 0);
}

void DescriptorSet::write(const UpdateTemplate& update, const void* data, uint64_t now) {
  for (const VkDescriptorUpdateTemplateEntry& entry : update.entries)
    write(entry, static_cast<const char*>(data) + entry.offset, now);
}

void DescriptorSet::copy_from(DescriptorSet& source, const VkCopyDescriptorSet& copy) {
  const IndexedLayout& theirs = *source.layout_;
  if (const LayoutBinding* binding = theirs.find(copy.srcBinding);
      binding != nullptr && binding->type == kInline) {
    const Range from = source.places(theirs.inline_starts, copy.srcBinding, copy.srcArrayElement,
                                     copy.descriptorCount);
    Bytes bytes(copy.descriptorCount);
    if (const std::lock_guard lock(source.mutex_); !source.inline_.empty())
      std::copy_n(source.inline_.data() + from.begin, from.size(), bytes.begin());
    return write_inline(
        places(layout_->inline_starts, copy.dstBinding, copy.dstArrayElement, copy.descriptorCount),
        bytes.data());
  }
  const std::vector<Descriptor> values = source.read(
      source.places(theirs.starts, copy.srcBinding, copy.srcArrayElement, copy.descriptorCount));
  fill(places(layout_->starts, copy.dstBinding, copy.dstArrayElement, copy.descriptorCount),
       [&](size_t index) { return index < values.size() ? values[index] : Descriptor{}; });
}

}  // namespace vkr::layer
