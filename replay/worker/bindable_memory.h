// The memory of one captured region in a form that descriptors can refer to.
#pragma once

#include <map>
#include <mutex>

#include "replay/gpu/bindings.h"
#include "replay/gpu/image.h"

namespace vkr {

// A buffer that holds a region's bytes, beginning at `start_offset`. If the region is an image,
// there is a VkImage too, and the buffer is a linear copy through which the image is written and
// read.
class BindableMemory {
 public:
  BindableMemory(const gpu::Device& device, gpu::Buffer buffer, uint64_t start_offset,
                 const ImageInfo* image, VkImageUsageFlags usage);

  const gpu::Buffer& buffer() const { return buffer_; }
  // These keep the image and the buffer in step, and do nothing if there is no image. Record the
  // first after writing the buffer, and the second before reading it.
  void record_copy_to_image(VkCommandBuffer cmd) const;
  void record_copy_from_image(VkCommandBuffer cmd) const;
  // Replaces the image with one of this size, or of the captured size, whose texels are undefined.
  void crop_image(std::optional<gpu::CroppedSize> size);
  // Returns the descriptor for `view`, without its sampler. This function is thread-safe.
  gpu::Descriptor describe(const View& view);

 private:
  const gpu::Device& device_;
  gpu::Buffer buffer_;
  uint64_t start_offset_;
  const ImageInfo* image_info_;
  VkImageUsageFlags image_usage_;
  std::optional<gpu::Image> image_;
  std::mutex mutex_;
  std::map<const ImageViewInfo*, Owned<VkImageView>> image_views_;
  std::map<std::tuple<uint64_t, uint64_t, VkFormat>, Owned<VkBufferView>> texel_views_;
};

// Returns the usage that an image needs in order to be bound to a descriptor of this type.
VkImageUsageFlags image_usage_for(VkDescriptorType type);

}  // namespace vkr
