// Finds the memory that a copy, a blit, a resolve or a clear of an image accesses.
#pragma once

#include "layer/state/device.h"

namespace vkr::layer {

class ImageTransfer {
 public:
  explicit ImageTransfer(Device& device) : device_(device) {}

  // Each of these takes the arguments of one command, or of several that have the same.
  template <typename Region>
  void add(VkImage from, VkImageLayout /*from_layout*/, VkImage to, VkImageLayout /*to_layout*/,
           uint32_t count, const Region* regions, VkFilter /*filter*/ = {}) {
    for (const Region& region : std::span(regions, count))
      if constexpr (requires { region.extent; }) {
        add_texels(from, region.srcSubresource, region.extent, false);
        add_texels(to, region.dstSubresource, region.extent, true);
      } else {
        add_texels(from, region.srcSubresource, extent_between(region.srcOffsets), false);
        add_texels(to, region.dstSubresource, extent_between(region.dstOffsets), true);
      }
  }

  template <typename Region>
  void add(VkBuffer from, VkImage to, VkImageLayout /*layout*/, uint32_t count,
           const Region* regions) {
    add_buffer_copies(from, to, std::span(regions, count), true);
  }

  template <typename Region>
  void add(VkImage from, VkImageLayout /*layout*/, VkBuffer to, uint32_t count,
           const Region* regions) {
    add_buffer_copies(to, from, std::span(regions, count), false);
  }

  template <typename Info>
  void add(const Info* info) {
    if constexpr (requires { info->srcBuffer; })
      add(info->srcBuffer, info->dstImage, {}, info->regionCount, info->pRegions);
    else if constexpr (requires { info->dstBuffer; })
      add(info->srcImage, {}, info->dstBuffer, info->regionCount, info->pRegions);
    else
      add(info->srcImage, {}, info->dstImage, {}, info->regionCount, info->pRegions);
  }

  void add(VkImage cleared, VkImageLayout layout, const void* value, uint32_t count,
           const VkImageSubresourceRange* ranges);

  std::vector<TransferAccess> accesses;

 private:
  static VkExtent3D extent_between(const VkOffset3D* corners);
  void add_texels(VkImage handle, const VkImageSubresourceLayers& part, VkExtent3D extent,
                  bool is_write);

  template <typename Region>
  void add_buffer_copies(VkBuffer buffer, VkImage image, std::span<const Region> regions,
                         bool writes_image) {
    for (const Region& region : regions) {
      add_texels(image, region.imageSubresource, region.imageExtent, writes_image);
      add_rest_of_buffer(buffer, region.bufferOffset, !writes_image);
    }
  }
  void add_rest_of_buffer(VkBuffer buffer, uint64_t offset, bool is_write);

  Device& device_;
};

}  // namespace vkr::layer
