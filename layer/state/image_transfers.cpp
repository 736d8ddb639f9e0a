#include "layer/state/image_transfers.h"

#include <algorithm>

#include "layer/state/queue_commands.h"

namespace vkr::layer {

void ImageTransfer::add(VkImage cleared, VkImageLayout /*layout*/, const void* /*value*/,
                        uint32_t count, const VkImageSubresourceRange* ranges) {
  const Image* image = device_.images.find(cleared);
  if (image == nullptr) return;
  for (const VkImageSubresourceRange& range : std::span(ranges, count))
    for (uint32_t mip = range.baseMipLevel;
         mip < image->info.mips && mip - range.baseMipLevel < range.levelCount; ++mip)
      add_texels(cleared, {range.aspectMask, mip, range.baseArrayLayer, range.layerCount},
                 {UINT32_MAX, UINT32_MAX, UINT32_MAX}, true);
}

VkExtent3D ImageTransfer::extent_between(const VkOffset3D* corners) {
  const auto side = [&](int32_t VkOffset3D::*axis) {
    return static_cast<uint32_t>(std::abs(corners[1].*axis - corners[0].*axis));
  };
  return {side(&VkOffset3D::x), side(&VkOffset3D::y), side(&VkOffset3D::z)};
}

void ImageTransfer::add_texels(VkImage handle, const VkImageSubresourceLayers& part,
                               VkExtent3D extent, bool is_write) {
  const Image* image = device_.images.find(handle);
  if (image == nullptr) return;
  const ImageInfo& info = image->info;
  const auto covers = [&](uint32_t side, size_t axis) {
    return side >= std::max(info.extent[axis] >> part.mipLevel, 1U);
  };
  const bool is_whole =
      covers(extent.width, 0) && covers(extent.height, 1) && covers(extent.depth, 2);
  const uint32_t layers = std::min(part.layerCount, info.layers - part.baseArrayLayer);
  const Range range{subresource_address(part.mipLevel, part.baseArrayLayer),
                    subresource_address(part.mipLevel, part.baseArrayLayer + layers)};
  for (uint32_t aspect = 1; aspect <= VK_IMAGE_ASPECT_PLANE_2_BIT; aspect <<= 1)
    if ((part.aspectMask & aspect) != 0)
      accesses.push_back({{allocation_id(image->created_at, aspect), range}, is_write, is_whole});
}

void ImageTransfer::add_rest_of_buffer(VkBuffer buffer, uint64_t offset, bool is_write) {
  if (const std::optional<Place> place = place_in(device_, buffer, offset, VK_WHOLE_SIZE))
    accesses.push_back({*place, is_write, false});
}

}  // namespace vkr::layer
