// Captured images, image views and samplers, as plain data.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <vector>

#include "common/base/range_set.h"
#include "common/json/json_fwd.h"

namespace vkr {

// A range of array layers of one mip level.
struct ImagePart {
  uint32_t mip = 0;
  uint32_t layer = 0;
  uint32_t layers = 1;
};

// A captured image. Each plane of a multi-planar image counts as a separate image.
struct ImageInfo {
  VkImageType type = VK_IMAGE_TYPE_2D;
  VkFormat format = VK_FORMAT_UNDEFINED;
  std::array<uint32_t, 3> extent{};
  uint32_t mips = 1;
  uint32_t layers = 1;
  uint32_t flags = 0;
  uint32_t usage = 0;
  // True if the image has linear tiling.
  bool linear = false;
  uint32_t aspect = VK_IMAGE_ASPECT_COLOR_BIT;
  // The parts that the dispatch can access. Their texels follow each other in the region, tightly
  // packed.
  std::vector<ImagePart> parts;

  // Returns each part's range in the region. Each starts at a multiple of 4 and of the texel
  // block's size.
  std::vector<Range> places() const;
  uint64_t size_bytes() const;
  // Estimates the size of the whole image, with all its mip levels and layers.
  uint64_t whole_size_bytes() const;
  VkBufferImageCopy copy_of(const ImagePart& part, uint64_t buffer_offset) const;
};

// This is a multiple of 512 and of the size of every format's texel block.
constexpr uint64_t kTexelAlignment = 4608;

struct ImageViewInfo {
  VkImageViewType type = VK_IMAGE_VIEW_TYPE_2D;
  std::array<VkComponentSwizzle, 4> swizzle{};
  uint32_t mip = 0;
  uint32_t mips = 1;
  uint32_t layer = 0;
  uint32_t layers = 1;
  float min_lod = 0;
};

struct SamplerInfo {
  // The sampler's create info, without a pNext chain.
  VkSamplerCreateInfo info{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
  VkSamplerReductionMode reduction = VK_SAMPLER_REDUCTION_MODE_WEIGHTED_AVERAGE;
  // The bits of a custom border colour, if the sampler has one.
  std::array<uint32_t, 4> border_bits{};
  VkFormat border_format = VK_FORMAT_UNDEFINED;

  bool has_custom_border() const {
    return info.borderColor == VK_BORDER_COLOR_FLOAT_CUSTOM_EXT ||
           info.borderColor == VK_BORDER_COLOR_INT_CUSTOM_EXT;
  }
};

Json image_to_json(const ImageInfo& image);
Json image_view_to_json(const ImageViewInfo& view);
Json sampler_to_json(const SamplerInfo& sampler);
// These readers accept only values that are safe to pass to a driver's queries.
ImageInfo image_from_json(const Field& field);
ImageViewInfo image_view_from_json(const Field& field, const ImageInfo& image);
SamplerInfo sampler_from_json(const Field& field);
VkFormat format_from_json(const Field& field);

}  // namespace vkr
