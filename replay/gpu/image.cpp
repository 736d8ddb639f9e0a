#include "replay/gpu/image.h"

#include <bit>
#include <tuple>
#include <utility>

#include "common/base/error.h"
#include "common/vulkan/tables.h"

namespace vkr::gpu {
namespace {

void expect_enabled(const Device& device, bool needed, const std::string& name) {
  if (needed && !device.features().enabled(name))
    throw Error::could_not("the dispatch needs {}, which {} lacks", name.substr(name.find('.') + 1),
                           device.physical().name());
}

void expect_format(const Device& device, VkFormat format,
                   VkFormatFeatureFlags VkFormatProperties::*kind, VkFormatFeatureFlags feature,
                   const char* use) {
  VkFormatProperties properties{};
  vk.GetPhysicalDeviceFormatProperties(device.physical().handle, format, &properties);
  if ((properties.*kind & feature) == 0)
    throw Error::could_not("{} does not support {} for {}", device.physical().name(),
                           enum_name("VkFormat", format), use);
}

}  // namespace

Image::Image(const Device& device, const ImageInfo& info, VkImageUsageFlags usage,
             std::optional<CroppedSize> cropped)
    : device_(device), info_(info), cropped_(cropped) {
  const CroppedSize size = cropped.value_or(CroppedSize{info.extent[0], info.extent[1]});
  const VkImageCreateInfo create_info{
      VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      nullptr,
      info.flags & kReplayedImageFlags,
      info.type,
      info.format,
      {size[0], size[1], info.extent[2]},
      info.mips,
      info.layers,
      VK_SAMPLE_COUNT_1_BIT,
      info.linear ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
      usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  VkImageFormatProperties limits{};
  if (vk.GetPhysicalDeviceImageFormatProperties(
          device.physical().handle, create_info.format, create_info.imageType, create_info.tiling,
          create_info.usage, create_info.flags, &limits) != VK_SUCCESS ||
      limits.maxExtent.width < info.extent[0] || limits.maxExtent.height < info.extent[1] ||
      limits.maxExtent.depth < info.extent[2] || limits.maxMipLevels < info.mips ||
      limits.maxArrayLayers < info.layers)
    throw Error::could_not("{} has no {} image of {} with {} texels, {} and {} for {}",
                           device.physical().name(), info.linear ? "linear" : "tiled",
                           enum_name("VkFormat", info.format), groups_text(info.extent),
                           count_text(info.mips, "level"), count_text(info.layers, "layer"),
                           join(flag_names("VkImageUsageFlagBits", create_info.usage), ", "));
  image_ = VKR_CREATE(vk, device.handle(), Image, create_info);

  VkMemoryRequirements requirements;
  vk.GetImageMemoryRequirements(device.handle(), handle(), &requirements);
  const VkMemoryAllocateInfo allocation{
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, requirements.size,
      find_memory_type(device.physical().memory, Placement::on_device(),
                       requirements.memoryTypeBits)
          .value()};
  memory_ = make_owned(device.handle(), allocation, vk.AllocateMemory, vk.FreeMemory,
                       strf("vkAllocateMemory for {}", size_text(requirements.size)).c_str());
  expect_success(vk.BindImageMemory(device.handle(), handle(), memory_.get(), 0),
                 "vkBindImageMemory");

  const bool has_depth_and_stencil =
      info.format >= VK_FORMAT_D16_UNORM_S8_UINT && info.format <= VK_FORMAT_D32_SFLOAT_S8_UINT;
  const VkImageMemoryBarrier barrier{
      VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      nullptr,
      0,
      VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
      VK_IMAGE_LAYOUT_UNDEFINED,
      VK_IMAGE_LAYOUT_GENERAL,
      VK_QUEUE_FAMILY_IGNORED,
      VK_QUEUE_FAMILY_IGNORED,
      handle(),
      {has_depth_and_stencil ? VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT
                             : info.aspect,
       0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS}};
  device.run([&](VkCommandBuffer cmd) {
    vk.CmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                          &barrier);
  });
}

std::vector<VkBufferImageCopy> Image::copies(uint64_t offset) const {
  std::vector<VkBufferImageCopy> all;
  for (const Range& place : info_.places())
    all.push_back(info_.copy_of(info_.parts[all.size()], offset + place.begin));
  if (!cropped_) return all;
  for (VkBufferImageCopy& copy : all) {
    copy.bufferRowLength = std::exchange(copy.imageExtent.width, (*cropped_)[0]);
    copy.bufferImageHeight = std::exchange(copy.imageExtent.height, (*cropped_)[1]);
  }
  return all;
}

void Image::record_upload(VkCommandBuffer cmd, const Buffer& from, uint64_t offset) const {
  const std::vector<VkBufferImageCopy> all = copies(offset);
  device_.count_transfer(cmd, info_.size_bytes());
  record_barrier(cmd);
  vk.CmdCopyBufferToImage(cmd, from.handle(), handle(), VK_IMAGE_LAYOUT_GENERAL, all.size(),
                          all.data());
  record_barrier(cmd);
}

void Image::record_download(VkCommandBuffer cmd, const Buffer& to, uint64_t offset) const {
  const std::vector<VkBufferImageCopy> all = copies(offset);
  device_.count_transfer(cmd, info_.size_bytes());
  record_barrier(cmd);
  vk.CmdCopyImageToBuffer(cmd, handle(), VK_IMAGE_LAYOUT_GENERAL, to.handle(), all.size(),
                          all.data());
  record_barrier(cmd);
}

Owned<VkImageView> Image::make_view(const ImageViewInfo& view, VkFormat format,
                                    VkImageUsageFlags usage) const {
  const bool storage = usage == VK_IMAGE_USAGE_STORAGE_BIT;
  expect_format(device_, format,
                info_.linear ? &VkFormatProperties::linearTilingFeatures
                             : &VkFormatProperties::optimalTilingFeatures,
                storage ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
                storage ? "storage images" : "sampled images");
  expect_enabled(device_, view.min_lod > 0, "VkPhysicalDeviceImageViewMinLodFeaturesEXT.minLod");
  expect_enabled(device_, view.type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY,
                 "VkPhysicalDeviceFeatures.imageCubeArray");
  const VkImageViewMinLodCreateInfoEXT lod{VK_STRUCTURE_TYPE_IMAGE_VIEW_MIN_LOD_CREATE_INFO_EXT,
                                           nullptr, view.min_lod};
  const VkImageViewUsageCreateInfo view_usage{VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                              view.min_lod > 0 ? &lod : nullptr, usage};
  const VkImageViewCreateInfo info{
      VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      &view_usage,
      0,
      handle(),
      view.type,
      format,
      {view.swizzle[0], view.swizzle[1], view.swizzle[2], view.swizzle[3]},
      {info_.aspect, view.mip, view.mips, view.layer, view.layers}};
  return VKR_CREATE(vk, device_.handle(), ImageView, info);
}

bool SamplerOrder::operator()(const SamplerInfo& a, const SamplerInfo& b) const {
  // Floats are compared by their bits, which gives every value a place in the order.
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  const auto settings = [&](const SamplerInfo& sampler) {
    const VkSamplerCreateInfo& info = sampler.info;
    return std::tuple(info.flags, info.magFilter, info.minFilter, info.mipmapMode,
                      info.addressModeU, info.addressModeV, info.addressModeW,
                      bits(info.mipLodBias), info.anisotropyEnable, bits(info.maxAnisotropy),
                      info.compareEnable, info.compareOp, bits(info.minLod), bits(info.maxLod),
                      info.borderColor, info.unnormalizedCoordinates, sampler.reduction,
                      sampler.border_bits, sampler.border_format);
  };
  return settings(a) < settings(b);
}

Owned<VkSampler> make_sampler(const Device& device, const SamplerInfo& sampler) {
  VkSamplerCreateInfo info = sampler.info;
  const bool reduces = sampler.reduction != VK_SAMPLER_REDUCTION_MODE_WEIGHTED_AVERAGE;
  expect_enabled(device, info.anisotropyEnable != VK_FALSE,
                 "VkPhysicalDeviceFeatures.samplerAnisotropy");
  expect_enabled(device, info.flags != 0,
                 "VkPhysicalDeviceNonSeamlessCubeMapFeaturesEXT.nonSeamlessCubeMap");
  expect_enabled(device, sampler.has_custom_border(),
                 "VkPhysicalDeviceCustomBorderColorFeaturesEXT.customBorderColors");
  expect_enabled(device,
                 info.magFilter == VK_FILTER_CUBIC_EXT || info.minFilter == VK_FILTER_CUBIC_EXT,
                 "VK_EXT_filter_cubic");
  VkSamplerCustomBorderColorCreateInfoEXT border{
      VK_STRUCTURE_TYPE_SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT,
      nullptr,
      {},
      sampler.border_format};
  std::memcpy(&border.customBorderColor, sampler.border_bits.data(), sizeof sampler.border_bits);
  if (sampler.has_custom_border()) info.pNext = &border;
  const VkSamplerReductionModeCreateInfo reduction{
      VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO, info.pNext, sampler.reduction};
  if (reduces) info.pNext = &reduction;
  return VKR_CREATE(vk, device.handle(), Sampler, info);
}

Owned<VkBufferView> make_texel_view(const Device& device, const VkDescriptorBufferInfo& range,
                                    VkFormat format, bool storage) {
  expect_format(device, format, &VkFormatProperties::bufferFeatures,
                storage ? VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT
                        : VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
                "texel buffers");
  const uint64_t texels = range.range / find_format(format)->block_bytes;
  if (const uint32_t limit = device.physical().properties.limits.maxTexelBufferElements;
      texels > limit)
    throw Error::could_not("the dispatch needs {} texels in a buffer, and the limit of {} is {}",
                           texels, device.physical().name(), limit);
  const VkBufferViewCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                    nullptr,
                                    0,
                                    range.buffer,
                                    format,
                                    range.offset,
                                    range.range};
  return VKR_CREATE(vk, device.handle(), BufferView, info);
}

}  // namespace vkr::gpu
