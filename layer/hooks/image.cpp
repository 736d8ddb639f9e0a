// Hooks for images, swapchains, image views and samplers.
#include <algorithm>

#include "common/vulkan/tables.h"
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"

namespace vkr::layer {
namespace {

constexpr const char* kNotCopyable = "lacks TRANSFER_SRC usage, and the layer could not add it";

bool wants_copy_usage(const Device& device, VkImageUsageFlags usage) {
  constexpr VkImageUsageFlags kAttachment = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                            VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
                                            VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
  // An imageless framebuffer declares the usage of its attachments, and the images must have
  // exactly that usage. So no usage can be added to a possible attachment.
  return settings().copies_resources() &&
         (usage & (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)) != 0 &&
         (usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) == 0 &&
         !(device.facts.has_imageless_framebuffers && (usage & kAttachment) != 0);
}

// Returns the create info with TRANSFER_SRC usage added, if the device supports that for this
// image. An image with other extension structs is left as it is, because it may be shared with an
// API or a process that must create an identical one.
VkImageCreateInfo copyable(const Device& device, const VkImageCreateInfo& given) {
  bool plain = true;
  for_each_in_chain(given.pNext, [&](uint32_t type, const void* item) {
    plain =
        plain && (type == VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO ||
                  (type == VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO &&
                   static_cast<const VkExternalMemoryImageCreateInfo*>(item)->handleTypes == 0));
  });
  VkImageCreateInfo info = given;
  info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  VkImageFormatProperties supported{};
  const bool allowed =
      plain && given.samples == VK_SAMPLE_COUNT_1_BIT && wants_copy_usage(device, given.usage) &&
      device.instance.GetPhysicalDeviceImageFormatProperties(
          device.physical, info.format, info.imageType, info.tiling, info.usage, info.flags,
          &supported) == VK_SUCCESS &&
      supported.maxMipLevels >= info.mipLevels && supported.maxArrayLayers >= info.arrayLayers &&
      supported.maxExtent.width >= info.extent.width &&
      supported.maxExtent.height >= info.extent.height &&
      supported.maxExtent.depth >= info.extent.depth;
  return allowed ? info : given;
}

const char* why_unsupported(const VkImageCreateInfo& info) {
  if (info.samples != VK_SAMPLE_COUNT_1_BIT) return "is multisampled";
  if ((info.flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT) != 0) return "is sparse";
  if ((info.flags & VK_IMAGE_CREATE_PROTECTED_BIT) != 0) return "is in protected memory";
  if ((info.flags & (VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT | VK_IMAGE_CREATE_CORNER_SAMPLED_BIT_NV)) !=
      0)
    return "is subsampled or corner-sampled";
  if (find_format(info.format) == nullptr) return "has a format that vkreplay does not know";
  if (find_in_chain<void>(info.pNext, VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO) != nullptr)
    return "has a separate stencil usage";
  return (info.usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) == 0 ? kNotCopyable : nullptr;
}

void add_image(Device& device, VkImage handle, const ImageInfo& info,
               const char* unsupported_reason) {
  const auto image = std::make_shared<Image>();
  image->handle = handle;
  image->info = info;
  image->unsupported_reason = unsupported_reason;
  image->created_at = ++device.clock;
  device.images.add(handle, image);
}

void note_bound(Device& device, VkImage handle, VkDeviceMemory memory, uint64_t offset) {
  Image& image = expect_tracked(device.images.find(handle), "image");
  VkMemoryRequirements needs{};
  if ((image.info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) == 0)
    device.next.GetImageMemoryRequirements(device.handle, handle, &needs);
  const std::lock_guard lock(device.resource_mutex);
  image.memory = device.memories.share(memory);
  image.memory_offset = offset;
  image.size_bytes = needs.size;
}

std::string unknown_struct(uint32_t type) {
  return strf("was made with a struct in its pNext chain that vkreplay does not know (sType {})",
              type);
}

std::shared_ptr<ImageView> describe(Device& device, const VkImageViewCreateInfo& info) {
  const VkImageSubresourceRange& range = info.subresourceRange;
  const VkComponentMapping& map = info.components;
  auto view = std::make_shared<ImageView>(ImageView{device.images.share(info.image),
                                                    info.format,
                                                    range.aspectMask,
                                                    {info.viewType,
                                                     {map.r, map.g, map.b, map.a},
                                                     range.baseMipLevel,
                                                     range.levelCount,
                                                     range.baseArrayLayer,
                                                     range.layerCount}});
  view->created_at = ++device.clock;
  if (!view->image) {
    view->unsupported_reason = "is of an image whose creation the layer did not see";
    return view;
  }
  const ImageInfo& image = view->image->info;
  const bool slices = image.type == VK_IMAGE_TYPE_3D && info.viewType != VK_IMAGE_VIEW_TYPE_3D;
  if (range.levelCount == VK_REMAINING_MIP_LEVELS)
    view->info.mips = image.mips - range.baseMipLevel;
  if (range.layerCount == VK_REMAINING_ARRAY_LAYERS)
    view->info.layers =
        (slices ? std::max(image.extent[2] >> range.baseMipLevel, 1U) : image.layers) -
        range.baseArrayLayer;
  for_each_in_chain(info.pNext, [&](uint32_t type, const void* item) {
    if (type == VK_STRUCTURE_TYPE_IMAGE_VIEW_MIN_LOD_CREATE_INFO_EXT)
      view->info.min_lod = static_cast<const VkImageViewMinLodCreateInfoEXT*>(item)->minLod;
    else if (type == VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO)
      view->unsupported_reason = "has a YCbCr conversion";
    else if (type != VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO)
      view->unsupported_reason = unknown_struct(type);
  });
  return view;
}

std::shared_ptr<Sampler> describe(Device& device, const VkSamplerCreateInfo& info) {
  auto sampler = std::make_shared<Sampler>(Sampler{{info}, "", ++device.clock});
  SamplerInfo& kept = sampler->info;
  kept.info.pNext = nullptr;
  // Unless an axis clamps to the border, Vulkan ignores the border color and it may be invalid.
  if (std::ranges::count(std::array{info.addressModeU, info.addressModeV, info.addressModeW},
                         VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER) == 0)
    kept.info.borderColor = VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
  for_each_in_chain(info.pNext, [&](uint32_t type, const void* item) {
    if (type == VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO) {
      kept.reduction = static_cast<const VkSamplerReductionModeCreateInfo*>(item)->reductionMode;
    } else if (type == VK_STRUCTURE_TYPE_SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT) {
      const auto* border = static_cast<const VkSamplerCustomBorderColorCreateInfoEXT*>(item);
      std::memcpy(kept.border_bits.data(), &border->customBorderColor, sizeof kept.border_bits);
      kept.border_format = border->format;
    } else {
      sampler->unsupported_reason = type == VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO
                                        ? "has a YCbCr conversion"
                                        : unknown_struct(type);
    }
  });
  return sampler;
}

}  // namespace

VkResult CreateImage(VkDevice handle, const VkImageCreateInfo* given,
                     const VkAllocationCallbacks* allocator, VkImage* image) {
  HookedDevice& device = device_of(handle);
  const VkImageCreateInfo info = copyable(device, *given);
  const VkResult result = device.next.CreateImage(handle, &info, allocator, image);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      add_image(device, *image,
                {info.imageType,
                 info.format,
                 {info.extent.width, info.extent.height, info.extent.depth},
                 info.mipLevels,
                 info.arrayLayers,
                 info.flags,
                 given->usage,
                 info.tiling == VK_IMAGE_TILING_LINEAR},
                why_unsupported(info));
    });
  return result;
}

void DestroyImage(VkDevice handle, VkImage image, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  destroy_when_released(device, device.images, image, allocator, device.next.DestroyImage);
}

// The requirements must be those of the image that CreateImage will create, with the added usage.
void GetDeviceImageMemoryRequirements(VkDevice handle, const VkDeviceImageMemoryRequirements* given,
                                      VkMemoryRequirements2* requirements) {
  HookedDevice& device = device_of(handle);
  const VkImageCreateInfo info = copyable(device, *given->pCreateInfo);
  VkDeviceImageMemoryRequirements changed = *given;
  changed.pCreateInfo = &info;
  device.next.GetDeviceImageMemoryRequirements(handle, &changed, requirements);
}

VkResult BindImageMemory(VkDevice handle, VkImage image, VkDeviceMemory memory,
                         VkDeviceSize offset) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.BindImageMemory(handle, image, memory, offset);
  if (result == VK_SUCCESS) device.guarded([&] { note_bound(device, image, memory, offset); });
  return result;
}

VkResult BindImageMemory2(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo* infos) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.BindImageMemory2(handle, count, infos);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      for (const VkBindImageMemoryInfo& info : std::span(infos, count))
        if (find_in_chain<void>(info.pNext,
                                VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_SWAPCHAIN_INFO_KHR) == nullptr)
          note_bound(device, info.image, info.memory, info.memoryOffset);
    });
  return result;
}

VkResult CreateImageView(VkDevice handle, const VkImageViewCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkImageView* view) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.CreateImageView(handle, info, allocator, view);
  if (result == VK_SUCCESS)
    device.guarded([&] { device.image_views.add(*view, describe(device, *info)); });
  return result;
}

void DestroyImageView(VkDevice handle, VkImageView view, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.image_views.take(view);
  device.next.DestroyImageView(handle, view, allocator);
}

VkResult CreateSampler(VkDevice handle, const VkSamplerCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkSampler* sampler) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.CreateSampler(handle, info, allocator, sampler);
  if (result == VK_SUCCESS)
    device.guarded([&] { device.samplers.add(*sampler, describe(device, *info)); });
  return result;
}

void DestroySampler(VkDevice handle, VkSampler sampler, const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  device.samplers.take(sampler);
  device.next.DestroySampler(handle, sampler, allocator);
}

VkResult CreateSwapchainKHR(VkDevice handle, const VkSwapchainCreateInfoKHR* given,
                            const VkAllocationCallbacks* allocator, VkSwapchainKHR* swapchain) {
  HookedDevice& device = device_of(handle);
  VkSwapchainCreateInfoKHR info = *given;
  VkSurfaceCapabilitiesKHR supported{};
  if (wants_copy_usage(device, info.imageUsage) &&
      info.presentMode <= VK_PRESENT_MODE_FIFO_RELAXED_KHR &&
      device.instance.GetPhysicalDeviceSurfaceCapabilitiesKHR(device.physical, info.surface,
                                                              &supported) == VK_SUCCESS)
    info.imageUsage |= supported.supportedUsageFlags & VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  const VkResult result = device.next.CreateSwapchainKHR(handle, &info, allocator, swapchain);
  if (result == VK_SUCCESS)
    device.guarded([&] {
      VkImageCreateInfo equivalent{
          .format = info.imageFormat, .samples = VK_SAMPLE_COUNT_1_BIT, .usage = info.imageUsage};
      if ((info.flags & VK_SWAPCHAIN_CREATE_PROTECTED_BIT_KHR) != 0)
        equivalent.flags |= VK_IMAGE_CREATE_PROTECTED_BIT;
      if ((info.flags & VK_SWAPCHAIN_CREATE_MUTABLE_FORMAT_BIT_KHR) != 0)
        equivalent.flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
      const ImageInfo image{VK_IMAGE_TYPE_2D,
                            info.imageFormat,
                            {info.imageExtent.width, info.imageExtent.height, 1},
                            1,
                            info.imageArrayLayers,
                            equivalent.flags,
                            given->imageUsage};
      device.swapchains.add(
          *swapchain, std::make_shared<Swapchain>(Swapchain{image, why_unsupported(equivalent)}));
    });
  return result;
}

VkResult GetSwapchainImagesKHR(VkDevice handle, VkSwapchainKHR swapchain, uint32_t* count,
                               VkImage* images) {
  HookedDevice& device = device_of(handle);
  const VkResult result = device.next.GetSwapchainImagesKHR(handle, swapchain, count, images);
  if (result >= VK_SUCCESS && images != nullptr)
    device.guarded([&] {
      Swapchain* record = device.swapchains.find(swapchain);
      const std::lock_guard lock(device.resource_mutex);
      for (size_t i = record != nullptr ? record->images.size() : *count; i < *count; ++i)
        add_image(device, record->images.emplace_back(images[i]), record->info,
                  record->unsupported_reason);
    });
  return result;
}

void DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                         const VkAllocationCallbacks* allocator) {
  HookedDevice& device = device_of(handle);
  if (const auto record = device.swapchains.take(swapchain)) {
    const std::lock_guard lock(device.resource_mutex);
    for (VkImage image : record->images)
      if (const auto taken = device.images.take(image)) taken->destroyed = true;
  }
  device.next.DestroySwapchainKHR(handle, swapchain, allocator);
}

}  // namespace vkr::layer
