// Steps for images, samplers and presenting.
#include <algorithm>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/spirv/module.h"
#include "replay/gpu/buffer.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

void image(Player& player, const Json& step) {
  const Groups extent = step["extent"];
  const VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               nullptr,
                               step.value("flags", 0U),
                               extent[2] > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                               step["format"],
                               {extent[0], extent[1], extent[2]},
                               step.value("mips", 1U),
                               step.value("layers", 1U),
                               VkSampleCountFlagBits(step.value("samples", 1)),
                               VK_IMAGE_TILING_OPTIMAL,
                               step["usage"]};
  VkImageFormatProperties can;
  if (CALL(GetPhysicalDeviceImageFormatProperties, player.physical.handle, info.format,
           info.imageType, info.tiling, info.usage, info.flags, &can) != VK_SUCCESS)
    throw Error::could_not("unsupported: the image");
  VkImage made = MAKE(Image, step["id"], info);
  VkMemoryRequirements needs;
  CALL(GetImageMemoryRequirements, player.device, made, &needs);
  const VkMemoryAllocateInfo allocation{
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
      gpu::find_memory_type(player.physical.memory, gpu::Placement::on_device(),
                            needs.memoryTypeBits)
          .value()};
  auto* memory =
      step.contains("memory")
          ? player.get<VkDeviceMemory>(step["memory"])
          : player.make<VkDeviceMemory>(step["id"].get<std::string>() + " memory", allocation,
                                        player.function<PFN_vkAllocateMemory>("vkAllocateMemory"),
                                        player.function<PFN_vkFreeMemory>("vkFreeMemory"));
  CHECKED(BindImageMemory, player.device, made, memory, 0);
}

// "levels" and "layers" are [first, count].
void view(Player& player, const Json& step) {
  const std::array<VkComponentSwizzle, 4> swizzle =
      step.value("swizzle", std::array<VkComponentSwizzle, 4>{});
  const Words levels = step.value("levels", Words{0, VK_REMAINING_MIP_LEVELS});
  const Words layers = step.value("layers", Words{0, VK_REMAINING_ARRAY_LAYERS});
  const VkImageViewCreateInfo info{
      VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      nullptr,
      0,
      player.get<VkImage>(step["image"]),
      step.value("type", VK_IMAGE_VIEW_TYPE_2D),
      step["format"],
      {swizzle[0], swizzle[1], swizzle[2], swizzle[3]},
      {step.value("aspect", 1U), levels[0], levels[1], layers[0], layers[1]}};
  MAKE(ImageView, step["id"], info);
}

void sampler(Player& player, const Json& step) {
  const VkFilter filter = step.value("filter", VK_FILTER_NEAREST);
  const VkSamplerAddressMode mode = step.value("mode", VK_SAMPLER_ADDRESS_MODE_REPEAT);
  VkSamplerCreateInfo info{
      VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, nullptr, 0,    filter, filter,
      VK_SAMPLER_MIPMAP_MODE_LINEAR,         mode,    mode, mode,   step.value("bias", 0.0F)};
  info.maxLod = VK_LOD_CLAMP_NONE;
  info.borderColor = VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
  info.compareEnable = step.contains("compare");
  info.compareOp = step.value("compare", VkCompareOp(0x7BAD));  // Ignored unless it is enabled.
  MAKE(Sampler, step["id"], info);
}

void change_layout(Player& player, const Json& step) {
  constexpr VkAccessFlags kAll = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  const VkImageMemoryBarrier barrier{
      VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      nullptr,
      kAll,
      kAll,
      step["old"],
      step["new"],
      VK_QUEUE_FAMILY_IGNORED,
      VK_QUEUE_FAMILY_IGNORED,
      player.get<VkImage>(step["image"]),
      {step.value("aspect", 1U), 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS}};
  CALL(CmdPipelineBarrier, player.get<VkCommandBuffer>(step["cmd"]),
       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0,
       nullptr, 1, &barrier);
}

// Copies one mip level from or to a buffer. The image must be in the general layout.
void copy_texels(Player& player, const Json& step) {
  const Groups extent = step["extent"];
  const VkBufferImageCopy copy{
      step.value("offset", 0U),
      0,
      0,
      {step.value("aspect", 1U), step.value("level", 0U), 0, step.value("layers", 1U)},
      {},
      {extent[0], extent[1], extent[2]}};
  auto* cmd = player.get<VkCommandBuffer>(step["cmd"]);
  auto* texels = player.get<VkImage>(step["image"]);
  if (step.contains("source"))
    CALL(CmdCopyBufferToImage, cmd, player.get<VkBuffer>(step["source"]), texels,
         VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
  else
    CALL(CmdCopyImageToBuffer, cmd, texels, VK_IMAGE_LAYOUT_GENERAL,
         player.get<VkBuffer>(step["target"]), 1, &copy);
}

// Makes a swapchain without a window, and acquires its image "screen".
void acquire(Player& player, const Json& step) {
  const VkHeadlessSurfaceCreateInfoEXT headless{VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT};
  VkSurfaceKHR surface = VK_NULL_HANDLE;
  CHECKED(CreateHeadlessSurfaceEXT, player.instance->handle(), &headless, nullptr, &surface);
  player.destroyers.emplace_back("surface", [&player, surface] {
    CALL(DestroySurfaceKHR, player.instance->handle(), surface, nullptr);
  });
  VkSurfaceCapabilitiesKHR can;
  CHECKED(GetPhysicalDeviceSurfaceCapabilitiesKHR, player.physical.handle, surface, &can);
  VkSwapchainCreateInfoKHR info{VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                nullptr,
                                0,
                                surface,
                                can.minImageCount,
                                step["format"],
                                VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
                                {16, 16},
                                1,
                                VK_IMAGE_USAGE_STORAGE_BIT};
  info.preTransform = can.currentTransform;
  info.compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR;
  info.presentMode = VK_PRESENT_MODE_FIFO_KHR;
  VkSwapchainKHR swapchain = MAKE(SwapchainKHR, "swapchain", info);
  const auto images = gpu::enumerate<VkImage>(
      [&](auto... out) { CALL(GetSwapchainImagesKHR, player.device, swapchain, out...); });
  VkFence fence = MAKE(Fence, "acquired", VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  uint32_t index = 0;
  CHECKED(AcquireNextImageKHR, player.device, swapchain, UINT64_MAX, VK_NULL_HANDLE, fence, &index);
  CHECKED(WaitForFences, player.device, 1, &fence, VK_TRUE, UINT64_MAX);
  player.handles["screen"] = images[index];
  player.handles["screen index"] = reinterpret_cast<void*>(uintptr_t{index});
}

void present(Player& player, const Json&) {
  auto* swapchain = player.get<VkSwapchainKHR>("swapchain");
  const auto index = static_cast<uint32_t>(player.get<uintptr_t>("screen index"));
  const VkPresentInfoKHR info{
      VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 0, nullptr, 1, &swapchain, &index};
  CHECKED(QueuePresentKHR, player.queue, &info);
  CHECKED(QueueWaitIdle, player.queue);
}

}  // namespace

Steps image_steps() {
  return {{"image", image},
          {"view", view},
          {"sampler", sampler},
          {"change_layout", change_layout},
          {"copy_texels", copy_texels},
          {"acquire", acquire},
          {"present", present}};
}

}  // namespace vkr::test
