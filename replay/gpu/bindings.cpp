#include "replay/gpu/bindings.h"

#include <algorithm>
#include <deque>
#include <map>

#include "common/base/error.h"

namespace vkr::gpu {
namespace {

// Update-after-bind descriptors have far higher limits than others, which is why bindless
// applications use them.
bool can_update_after_bind(const Device& device, VkDescriptorType type) {
  const char* kind = nullptr;
  if (type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) kind = "StorageBuffer";
  if (type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) kind = "UniformBuffer";
  if (is_image_descriptor(type) || has_sampler(type))
    kind = type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? "StorageImage" : "SampledImage";
  if (is_texel_descriptor(type))
    kind = is_writable_descriptor(type) ? "StorageTexelBuffer" : "UniformTexelBuffer";
  return kind != nullptr &&
         device.features().enabled(
             strf("VkPhysicalDeviceVulkan12Features.descriptorBinding{}UpdateAfterBind", kind));
}

std::set<VkDescriptorType> types_of(const Binding& binding) {
  return binding.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT ? binding.mutable_types
                                                        : std::set{binding.type};
}

VkDescriptorBindingFlags flags_of(const Device& device, const Binding& binding) {
  VkDescriptorBindingFlags flags = 0;
  if (device.features().enabled("VkPhysicalDeviceVulkan12Features.descriptorBindingPartiallyBound"))
    flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
  if (std::ranges::all_of(types_of(binding), [&](VkDescriptorType type) {
        return can_update_after_bind(device, type);
      }))
    flags |= VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
  return flags & binding.flags;
}

void expect_within_limits(const Device& device, const std::vector<Binding>& bindings) {
  const PhysicalDevice& physical = device.physical();
  const VkPhysicalDeviceLimits& limits = physical.properties.limits;
  const auto expect_at_most = [&](uint64_t value, uint64_t limit, const char* what) {
    if (value > limit)
      throw Error::could_not("the dispatch needs {} {}, and the limit of {} is {}", value, what,
                             physical.name(), limit);
  };
  std::map<VkDescriptorType, uint64_t> counts;
  for (const Binding& binding : bindings) {
    const char* feature = nullptr;
    if (binding.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT)
      feature = "VkPhysicalDeviceMutableDescriptorTypeFeaturesEXT.mutableDescriptorType";
    if (binding.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
      feature = "VkPhysicalDeviceVulkan13Features.inlineUniformBlock";
    if (feature != nullptr && !device.features().enabled(feature))
      throw Error::could_not("the dispatch needs {}, which {} lacks", std::strchr(feature, '.') + 1,
                             physical.name());
    if ((flags_of(device, binding) & VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT) == 0)
      for (const VkDescriptorType type : types_of(binding)) counts[type] += binding.count();
    expect_at_most(binding.set + 1, limits.maxBoundDescriptorSets, "descriptor sets");
    expect_at_most(binding.data.size(), physical.inline_blocks.maxInlineUniformBlockSize,
                   "bytes in an inline uniform block");
    for (const Descriptor& element : binding.elements) {
      if (!element.type || !is_buffer_descriptor(*element.type) ||
          element.buffer.range == VK_WHOLE_SIZE)
        continue;
      if (!is_storage_descriptor(*element.type))
        expect_at_most(element.buffer.range, limits.maxUniformBufferRange,
                       "bytes in one uniform buffer binding");
      else if (limits.maxStorageBufferRange != UINT32_MAX)
        expect_at_most(element.buffer.range, limits.maxStorageBufferRange,
                       "bytes in one storage buffer binding");
    }
  }
  const uint64_t dynamic_storage = counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC];
  const uint64_t dynamic_uniform = counts[VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC];
  const uint64_t combined = counts[VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER];
  expect_at_most(counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER] + dynamic_storage,
                 limits.maxPerStageDescriptorStorageBuffers, "storage buffers");
  expect_at_most(counts[VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER] + dynamic_uniform,
                 limits.maxPerStageDescriptorUniformBuffers, "uniform buffers");
  expect_at_most(dynamic_storage, limits.maxDescriptorSetStorageBuffersDynamic,
                 "dynamic storage buffers");
  expect_at_most(dynamic_uniform, limits.maxDescriptorSetUniformBuffersDynamic,
                 "dynamic uniform buffers");
  expect_at_most(counts[VK_DESCRIPTOR_TYPE_SAMPLER] + combined,
                 limits.maxPerStageDescriptorSamplers, "samplers");
  expect_at_most(counts[VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE] +
                     counts[VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER] + combined,
                 limits.maxPerStageDescriptorSampledImages, "sampled images");
  expect_at_most(
      counts[VK_DESCRIPTOR_TYPE_STORAGE_IMAGE] + counts[VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER],
      limits.maxPerStageDescriptorStorageImages, "storage images");
}

// Builds a VkMutableDescriptorTypeCreateInfoEXT, which lists the types that each mutable binding
// may take.
class MutableTypeLists {
 public:
  void add(const Binding& binding) {
    const auto& types =
        types_.emplace_back(binding.mutable_types.begin(), binding.mutable_types.end());
    lists_.push_back({static_cast<uint32_t>(types.size()), types.data()});
    has_mutable_types_ = has_mutable_types_ || !types.empty();
  }

  // Returns the pNext chain `next`, with the struct in front of it if any binding is mutable.
  const void* prepend_to(const void* next) {
    info_ = {VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT, next,
             static_cast<uint32_t>(lists_.size()), lists_.data()};
    return has_mutable_types_ ? &info_ : next;
  }

 private:
  std::deque<std::vector<VkDescriptorType>> types_;
  std::vector<VkMutableDescriptorTypeListEXT> lists_;
  VkMutableDescriptorTypeCreateInfoEXT info_{};
  bool has_mutable_types_ = false;
};

// Uses one VkWriteDescriptorSet for each run of consecutive elements that have the same type.
void write_descriptors(const Device& device, VkDescriptorSet set, const Binding& binding) {
  const VkWriteDescriptorSetInlineUniformBlock block{
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr, binding.count(),
      binding.data.data()};
  std::vector<VkWriteDescriptorSet> writes;
  if (!binding.data.empty())
    writes.push_back({VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, &block, set, binding.binding, 0,
                      binding.count(), binding.type});
  const size_t count = binding.elements.size();
  std::vector<VkDescriptorBufferInfo> buffers;
  std::vector<VkDescriptorImageInfo> images;
  std::vector<VkBufferView> texels;
  buffers.reserve(count);
  images.reserve(count);
  texels.reserve(count);
  for (uint32_t i = 0; i < count; ++i) {
    const Descriptor& element = binding.elements[i];
    if (!element.type) continue;
    buffers.push_back(element.buffer);
    images.push_back(element.image);
    texels.push_back(element.texels);
    if (i > 0 && binding.elements[i - 1].type == element.type)
      ++writes.back().descriptorCount;
    else
      writes.push_back(
          {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, binding.binding, i, 1,
           binding.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT ? *element.type : binding.type,
           &images.back(), &buffers.back(), &texels.back()});
  }
  vk.UpdateDescriptorSets(device.handle(), writes.size(), writes.data(), 0, nullptr);
}

std::vector<VkDescriptorSetLayout> handles_of(
    const std::vector<Owned<VkDescriptorSetLayout>>& sets) {
  std::vector<VkDescriptorSetLayout> handles;
  for (const auto& set : sets) handles.push_back(set.get());
  return handles;
}

}  // namespace

Layout::Layout(const Device& device, const std::vector<Binding>& bindings, uint32_t push_bytes) {
  expect_within_limits(device, bindings);
  std::vector<std::vector<const Binding*>> by_set;
  for (const Binding& binding : bindings) {
    if (by_set.size() <= binding.set) by_set.resize(binding.set + 1);
    by_set[binding.set].push_back(&binding);
  }
  for (std::vector<const Binding*>& set : by_set) {
    // RADV sorts the bindings by number, but not the lists of mutable types that go with them. In
    // any other order, a mutable binding gets another binding's list and its descriptors are lost.
    std::ranges::sort(set, {}, &Binding::binding);
    std::vector<VkDescriptorSetLayoutBinding> entries;
    std::vector<VkDescriptorBindingFlags> flags;
    MutableTypeLists types;
    VkDescriptorBindingFlags all_flags = 0;
    for (const Binding* binding : set) {
      entries.push_back(
          {binding->binding, binding->type, binding->count(), VK_SHADER_STAGE_COMPUTE_BIT});
      all_flags |= flags.emplace_back(flags_of(device, *binding));
      types.add(*binding);
    }
    const auto count = static_cast<uint32_t>(set.size());
    const bool update_after_bind = (all_flags & VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT) != 0;
    const VkDescriptorSetLayoutBindingFlagsCreateInfo flags_info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr, count,
        flags.data()};
    const VkDescriptorSetLayoutCreateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        types.prepend_to(all_flags != 0 ? &flags_info : nullptr),
        update_after_bind ? +VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT : 0U, count,
        entries.data()};
    sets_.push_back(VKR_CREATE(vk, device.handle(), DescriptorSetLayout, info));
    update_after_bind_ = update_after_bind_ || update_after_bind;
  }
  const std::vector<VkDescriptorSetLayout> handles = handles_of(sets_);
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes};
  const VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        nullptr,
                                        0,
                                        static_cast<uint32_t>(handles.size()),
                                        handles.data(),
                                        push_bytes > 0 ? 1U : 0U,
                                        &range};
  layout_ = VKR_CREATE(vk, device.handle(), PipelineLayout, info);
}

DescriptorSets::DescriptorSets(const Device& device, const Layout& layout,
                               const std::vector<Binding>& bindings)
    : layout_(layout.handle()), sets_(layout.sets().size()) {
  if (bindings.empty()) return;
  std::vector<VkDescriptorPoolSize> sizes;
  MutableTypeLists types;
  VkDescriptorPoolInlineUniformBlockCreateInfo blocks{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO};
  for (const Binding& binding : bindings) {
    sizes.push_back({binding.type, binding.count()});
    types.add(binding);
    blocks.maxInlineUniformBlockBindings += binding.data.empty() ? 0 : 1;
  }
  const auto set_count = static_cast<uint32_t>(sets_.size());
  const VkDescriptorPoolCreateInfo info{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      types.prepend_to(blocks.maxInlineUniformBlockBindings > 0 ? &blocks : nullptr),
      layout.is_updated_after_bind() ? +VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT : 0U,
      set_count,
      static_cast<uint32_t>(sizes.size()),
      sizes.data()};
  pool_ = VKR_CREATE(vk, device.handle(), DescriptorPool, info);
  const std::vector<VkDescriptorSetLayout> handles = handles_of(layout.sets());
  const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, pool_.get(), set_count, handles.data()};
  expect_success(vk.AllocateDescriptorSets(device.handle(), &allocation, sets_.data()),
                 "vkAllocateDescriptorSets");

  for (const Binding& binding : bindings) {
    write_descriptors(device, sets_[binding.set], binding);
    if (is_dynamic_descriptor(binding.type))
      dynamic_offsets_.resize(dynamic_offsets_.size() + binding.elements.size());
  }
}

void DescriptorSets::bind(VkCommandBuffer cmd) const {
  if (!sets_.empty())
    vk.CmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, sets_.size(),
                             sets_.data(), dynamic_offsets_.size(), dynamic_offsets_.data());
}

}  // namespace vkr::gpu
