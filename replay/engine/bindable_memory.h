#pragma once

#include <map>
#include <mutex>

#include "replay/gpu/bindings.h"
#include "replay/gpu/image.h"

namespace vkr {

// Memory that a shader can be bound to: a buffer with a region's bytes from `lead` on. For an image
// that buffer is a linear copy, through which the image is filled and read.
class BindableMemory {
 public:
  BindableMemory(const gpu::Device& device, gpu::Buffer buffer, uint64_t lead,
                 const ImageInfo* image, VkImageUsageFlags usage);

  const gpu::Buffer& buffer() const { return buffer_; }
  // After the buffer is written, and before it is read.
  void record_commit(VkCommandBuffer cmd) const;
  void record_fetch(VkCommandBuffer cmd) const;
  // Without its sampler. Several threads may call it at a time.
  gpu::Descriptor describe(const View& view);

 private:
  const gpu::Device& device_;
  gpu::Buffer buffer_;
  uint64_t lead_;
  std::optional<gpu::Image> image_;
  std::mutex mutex_;
  std::map<const ImageViewInfo*, Owned<VkImageView>> image_views_;
  std::map<std::tuple<uint64_t, uint64_t, VkFormat>, Owned<VkBufferView>> texel_views_;
};

// What an image needs for a descriptor of this type.
VkImageUsageFlags image_usage_for(VkDescriptorType type);

}  // namespace vkr
