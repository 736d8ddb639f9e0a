#include "common/format/image.h"

#include <algorithm>
#include <numeric>

#include "common/vulkan/tables.h"

namespace vkr {
namespace {

VkExtent3D extent_at(const ImageInfo& image, uint32_t mip) {
  const auto shrunk = [&](size_t axis) { return std::max(image.extent[axis] >> mip, 1U); };
  return {shrunk(0), shrunk(1), shrunk(2)};
}

// Returns the size of a texel block as vkCmdCopyImageToBuffer writes it.
uint64_t block_bytes(const ImageInfo& image) {
  const Format& format = *find_format(image.format);
  if (image.aspect == VK_IMAGE_ASPECT_STENCIL_BIT) return 1;
  if (image.aspect == VK_IMAGE_ASPECT_DEPTH_BIT) return format.depth_bits == 16 ? 2 : 4;
  return format.block_bytes;
}

uint64_t layer_bytes(const ImageInfo& image, uint32_t mip) {
  const Format& format = *find_format(image.format);
  const VkExtent3D extent = extent_at(image, mip);
  const auto blocks = [&](uint64_t texels, size_t axis) {
    return (texels + format.block_extent[axis] - 1) / format.block_extent[axis];
  };
  return blocks(extent.width, 0) * blocks(extent.height, 1) * blocks(extent.depth, 2) *
         block_bytes(image);
}

}  // namespace

std::vector<Range> ImageInfo::places() const {
  const uint64_t unit = std::lcm(uint64_t{4}, block_bytes(*this));
  std::vector<Range> ranges;
  for (const ImagePart& part : parts) {
    const uint64_t begin = ranges.empty() ? 0 : (ranges.back().end + unit - 1) / unit * unit;
    ranges.push_back({begin, begin + layer_bytes(*this, part.mip) * part.layers});
  }
  return ranges;
}

uint64_t ImageInfo::size_bytes() const { return parts.empty() ? 0 : places().back().end; }

uint64_t ImageInfo::whole_size_bytes() const {
  return layer_bytes(*this, 0) * layers * (mips > 1 ? 2 : 1);
}

VkBufferImageCopy ImageInfo::copy_of(const ImagePart& part, uint64_t buffer_offset) const {
  return {buffer_offset,
          0,
          0,
          {aspect, part.mip, part.layer, part.layers},
          {},
          extent_at(*this, part.mip)};
}

}  // namespace vkr
