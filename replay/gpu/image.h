#pragma once

#include "common/format/image.h"
#include "replay/gpu/buffer.h"

namespace vkr::gpu {

// An image with memory of its own. It is always in the general layout.
class Image {
 public:
  // `usage`: for shaders. Throws if the device has no such image.
  Image(const Device& device, const ImageInfo& info, VkImageUsageFlags usage);

  VkImage handle() const { return image_.get(); }
  // Its parts, from or to a buffer that has them from `offset` on. Barriers come before and after.
  void record_upload(VkCommandBuffer cmd, const Buffer& from, uint64_t offset) const;
  void record_download(VkCommandBuffer cmd, const Buffer& to, uint64_t offset) const;
  Owned<VkImageView> make_view(const ImageViewInfo& view, VkFormat format,
                               VkImageUsageFlags usage) const;

 private:
  std::vector<VkBufferImageCopy> copies(uint64_t offset) const;

  const Device& device_;
  const ImageInfo& info_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkImage> image_;
};

// Orders samplers by all of their settings, so that a SamplerInfo can be the key of a map.
struct SamplerOrder {
  bool operator()(const SamplerInfo& a, const SamplerInfo& b) const;
};

Owned<VkSampler> make_sampler(const Device& device, const SamplerInfo& sampler);
Owned<VkBufferView> make_texel_view(const Device& device, const VkDescriptorBufferInfo& range,
                                    VkFormat format, bool storage);

}  // namespace vkr::gpu
