#include "layer/state/descriptor_buffer_decoder.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"

namespace vkr::layer {
namespace {

uint64_t descriptor_size_bytes(const DeviceFacts& facts, VkDescriptorType type) {
  const VkPhysicalDeviceDescriptorBufferPropertiesEXT& sizes = facts.descriptor_buffers;
  const bool robust = facts.has_feature("robustBufferAccess");
  switch (type) {
    case VK_DESCRIPTOR_TYPE_SAMPLER:
      return sizes.samplerDescriptorSize;
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
      return sizes.combinedImageSamplerDescriptorSize;
    case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
      return sizes.sampledImageDescriptorSize;
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
      return sizes.storageImageDescriptorSize;
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
      return robust ? sizes.robustUniformTexelBufferDescriptorSize
                    : sizes.uniformTexelBufferDescriptorSize;
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
      return robust ? sizes.robustStorageTexelBufferDescriptorSize
                    : sizes.storageTexelBufferDescriptorSize;
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
      return robust ? sizes.robustUniformBufferDescriptorSize : sizes.uniformBufferDescriptorSize;
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
      return robust ? sizes.robustStorageBufferDescriptorSize : sizes.storageBufferDescriptorSize;
    case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT:
      return sizes.inputAttachmentDescriptorSize;
    case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR:
      return sizes.accelerationStructureDescriptorSize;
    default:
      return 1;  // The descriptor count of an inline uniform block is in bytes.
  }
}

// Returns the size and type of each kind of descriptor that the binding may hold, largest first.
// Only a mutable binding has more than one.
std::vector<std::pair<uint64_t, VkDescriptorType>> kinds_of(const DeviceFacts& facts,
                                                            const IndexedLayout& layout,
                                                            const LayoutBinding& binding) {
  const auto list = layout.mutable_types.find(binding.binding);
  std::vector<std::pair<uint64_t, VkDescriptorType>> kinds;
  for (const VkDescriptorType type :
       list != layout.mutable_types.end() ? list->second : std::vector{binding.type})
    kinds.emplace_back(descriptor_size_bytes(facts, type), type);
  std::ranges::sort(kinds, std::greater());
  return kinds;
}

uint64_t key_of(VkDescriptorType type, ByteView code) { return hash_of(code) + type; }

}  // namespace

void DescriptorBufferDecoder::add(const VkDescriptorGetInfoEXT& info, ByteView code, uint64_t now) {
  constexpr size_t kGenerationSize = kMaxDescriptors;
  // Every member of VkDescriptorDataEXT is a pointer, except the address of an acceleration
  // structure, which make_descriptor() does not read.
  const bool has_address = is_buffer_descriptor(info.type) || is_texel_descriptor(info.type);
  Descriptor descriptor =
      make_descriptor(info.type, has_address ? nullptr : info.data.pSampledImage, now);
  if (const VkDescriptorAddressInfoEXT* given = has_address ? info.data.pStorageBuffer : nullptr;
      given != nullptr && given->address != 0) {
    descriptor.by_address = true;
    descriptor.offset = given->address;
    descriptor.range = given->range;
    if (is_texel_descriptor(info.type)) descriptor.format = given->format;
  }
  const std::lock_guard lock(mutex_);
  if (recent_.size() == kGenerationSize) older_ = std::exchange(recent_, {});
  recent_[key_of(info.type, code)] = descriptor;
}

std::vector<Descriptor> DescriptorBufferDecoder::decode(const DeviceFacts& facts,
                                                        const IndexedLayout& layout,
                                                        const LayoutBinding& binding,
                                                        ByteView bytes) const {
  if (binding.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER && binding.count > 1 &&
      facts.descriptor_buffers.combinedImageSamplerDescriptorSingleArray == VK_FALSE)
    throw Error::could_not(
        "this device splits arrays of combined image samplers in a descriptor buffer, which is not "
        "supported");
  const auto kinds = kinds_of(facts, layout, binding);
  const uint64_t stride = kinds.at(0).first;
  std::vector<Descriptor> descriptors(
      std::min<uint64_t>(binding.count, bytes.size() / std::max<uint64_t>(stride, 1)));
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < descriptors.size(); ++i)
    for (const auto& [size_bytes, type] : kinds) {
      const uint64_t key = key_of(type, bytes.subspan(i * stride, size_bytes));
      for (const auto* known : {&recent_, &older_})
        if (const auto found = known->find(key);
            found != known->end() && found->second.written_at > descriptors[i].written_at)
          descriptors[i] = found->second;
    }
  return descriptors;
}

uint64_t binding_size_bytes(const DeviceFacts& facts, const IndexedLayout& layout,
                            const LayoutBinding& binding) {
  return kinds_of(facts, layout, binding).at(0).first * binding.count;
}

}  // namespace vkr::layer
