#include "replay/worker/bindable_memory.h"

namespace vkr {

VkImageUsageFlags image_usage_for(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? VK_IMAGE_USAGE_STORAGE_BIT
                                                  : VK_IMAGE_USAGE_SAMPLED_BIT;
}

BindableMemory::BindableMemory(const gpu::Device& device, gpu::Buffer buffer, uint64_t start_offset,
                               const ImageInfo* image, VkImageUsageFlags usage)
    : device_(device),
      buffer_(std::move(buffer)),
      start_offset_(start_offset),
      image_info_(image),
      image_usage_(usage) {
  if (image != nullptr) image_.emplace(device, *image, usage);
}

void BindableMemory::crop_image(std::optional<gpu::CroppedSize> size) {
  image_views_.clear();
  image_.emplace(device_, *image_info_, image_usage_, size);
}

void BindableMemory::record_copy_to_image(VkCommandBuffer cmd) const {
  if (image_) image_->record_upload(cmd, buffer_, start_offset_);
}

void BindableMemory::record_copy_from_image(VkCommandBuffer cmd) const {
  if (image_) image_->record_download(cmd, buffer_, start_offset_);
}

gpu::Descriptor BindableMemory::describe(const View& view) {
  gpu::Descriptor descriptor{
      {buffer_.handle(), start_offset_ + view.range.begin, view.range.size()}, view.type};
  if (is_buffer_descriptor(view.type)) return descriptor;
  const std::lock_guard lock(mutex_);
  if (image_) {
    Owned<VkImageView>& cached = image_views_[view.image_view.get()];
    if (cached.get() == VK_NULL_HANDLE)
      cached = image_->make_view(*view.image_view, view.format, image_usage_for(view.type));
    descriptor.image = {VK_NULL_HANDLE, cached.get(), VK_IMAGE_LAYOUT_GENERAL};
  } else {
    Owned<VkBufferView>& cached = texel_views_[{view.range.begin, view.range.end, view.format}];
    if (cached.get() == VK_NULL_HANDLE)
      cached = gpu::make_texel_view(device_, descriptor.buffer, view.format,
                                    is_writable_descriptor(view.type));
    descriptor.texels = cached.get();
  }
  return descriptor;
}

}  // namespace vkr
