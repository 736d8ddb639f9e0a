// Images, image views, samplers and texel buffer views, created from their captured descriptions.
#pragma once

#include "common/format/image.h"
#include "replay/gpu/buffer.h"

namespace vkr::gpu {

// The flags of the application's image that a replay keeps.
constexpr VkImageCreateFlags kReplayedImageFlags =
    VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT |
    VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT | VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT |
    VK_IMAGE_CREATE_EXTENDED_USAGE_BIT | VK_IMAGE_CREATE_2D_VIEW_COMPATIBLE_BIT_EXT;

using CroppedSize = std::array<uint32_t, 2>;

// An image with its own memory allocation. It is always in VK_IMAGE_LAYOUT_GENERAL.
class Image {
 public:
  // `usage` says how shaders use the image; transfer usage is always added. Throws if the device
  // does not support such an image. With `cropped`, an image of one mip level has only that width
  // and height, and its texels keep their places in the buffers that it is copied from and to.
  Image(const Device& device, const ImageInfo& info, VkImageUsageFlags usage,
        std::optional<CroppedSize> cropped = {});

  VkImage handle() const { return image_.get(); }
  // These copy the captured parts of the image from or to a buffer, in which the texels start at
  // `offset`. Each records a barrier before and after the copy.
  void record_upload(VkCommandBuffer cmd, const Buffer& from, uint64_t offset) const;
  void record_download(VkCommandBuffer cmd, const Buffer& to, uint64_t offset) const;
  Owned<VkImageView> make_view(const ImageViewInfo& view, VkFormat format,
                               VkImageUsageFlags usage) const;

 private:
  std::vector<VkBufferImageCopy> copies(uint64_t offset) const;

  const Device& device_;
  const ImageInfo& info_;
  std::optional<CroppedSize> cropped_;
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
