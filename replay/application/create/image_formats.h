// Chooses the format of an image that `create` makes.
#pragma once

#include <vulkan/vulkan_core.h>

#include "common/base/scalar.h"

namespace vkr {

// Returns VK_FORMAT_UNDEFINED for SPIR-V's format Unknown.
VkFormat format_of_spirv(uint32_t image_format);

// Takes a GLSL qualifier such as rgba8, or a VkFormat with or without its prefix. Throws unless it
// is an uncompressed colour format.
VkFormat parse_image_format(const std::string& text);

// The format with these components that a shader reads as `sampled`, or VK_FORMAT_UNDEFINED.
// Integers that are read as floats are normalized.
VkFormat format_with(Scalar component, uint64_t components, Scalar sampled);

// Whether the format's numeric type is the image's Sampled Type, as Vulkan requires.
bool is_read_as(VkFormat format, Scalar sampled);

}  // namespace vkr
