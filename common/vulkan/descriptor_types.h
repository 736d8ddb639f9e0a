// Classifies descriptor types by what they refer to.
#pragma once

#include <vulkan/vulkan_core.h>

namespace vkr {

// Whether it is a uniform or storage buffer, dynamic or not. Texel buffers do not count.
bool is_buffer_descriptor(VkDescriptorType type);
// Whether it is a buffer that takes a dynamic offset.
bool is_dynamic_descriptor(VkDescriptorType type);
// Whether it is a storage buffer, dynamic or not.
bool is_storage_descriptor(VkDescriptorType type);
// Whether it is a uniform or storage texel buffer.
bool is_texel_descriptor(VkDescriptorType type);
// Whether it is a sampled image, a storage image or a combined image sampler.
bool is_image_descriptor(VkDescriptorType type);
bool has_sampler(VkDescriptorType type);
// Whether a shader can write through it: a storage buffer, storage texel buffer or storage image.
bool is_writable_descriptor(VkDescriptorType type);

}  // namespace vkr
