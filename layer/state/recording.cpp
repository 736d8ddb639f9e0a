#include "layer/state/recording.h"

#include <algorithm>

#include "common/base/error.h"
#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {

Label::Label(const char* label)
    : text(label != nullptr ? label : ""), matches_name(settings().selector.matches_name(text)) {}

bool any_label_matches(const Labels& labels) {
  return std::ranges::any_of(labels, [](const auto& label) { return label->matches_name; });
}

BoundSet& ComputeState::set(uint32_t index) {
  if (index >= kMaxSets)
    throw Error::could_not(
        "the application binds descriptor set {}, and the layer supports only {} sets", index,
        kMaxSets);
  if (sets.size() <= index) sets.resize(index + 1);
  return sets[index];
}

void ComputeState::bind_sets(const PipelineLayout& layout, uint32_t first,
                             std::span<const VkDescriptorSet> handles,
                             std::span<const uint32_t> offsets, uint64_t now) {
  for (uint32_t i = 0; i < handles.size(); ++i) {
    size_t dynamic = 0;
    if (!offsets.empty() && handles[i] != VK_NULL_HANDLE && layout.sets.at(first + i))
      for (const LayoutBinding& binding : layout.sets[first + i]->bindings)
        if (is_dynamic_descriptor(binding.type)) dynamic += binding.count;
    const std::span<const uint32_t> own = offsets.first(std::min(dynamic, offsets.size()));
    offsets = offsets.subspan(own.size());
    BoundSet& bound = set(first + i);
    bound.handle = handles[i];
    bound.bound_at = now;
    bound.dynamic_offsets.assign(own.begin(), own.end());
    bound.pushed.reset();
    bound.buffer.reset();
  }
}

std::shared_ptr<DescriptorSet> ComputeState::bound_set(const Device& device, uint32_t index) const {
  if (index >= sets.size()) return nullptr;
  const BoundSet& bound = sets[index];
  if (bound.pushed) return bound.pushed;
  if (bound.buffer) return nullptr;
  auto found = device.descriptor_sets.share(bound.handle);
  return found && found->created_at() <= bound.bound_at ? found : nullptr;
}

// Vulkan orders dynamic offsets by binding, and within a binding by array element.
uint64_t ComputeState::dynamic_offset(uint32_t index, const SetLayout& layout,
                                      const LayoutBinding& binding, size_t element) const {
  if (!is_dynamic_descriptor(binding.type)) return 0;
  for (const LayoutBinding& earlier : layout.bindings)
    if (earlier.binding < binding.binding && is_dynamic_descriptor(earlier.type))
      element += earlier.count;
  const std::vector<uint32_t>& offsets = sets[index].dynamic_offsets;
  if (element >= offsets.size())
    throw Error::could_not("set {} has too few dynamic offsets", index);
  return offsets[element];
}

DescriptorSet& ComputeState::pushed_set(const PipelineLayout& layout, uint32_t index) {
  const std::shared_ptr<const IndexedLayout>& wanted = layout.sets.at(index);
  if (!wanted)
    throw Error::could_not("descriptors are pushed to set {}, which has no layout", index);
  BoundSet& bound = set(index);
  // Pushed descriptors accumulate for as long as the set layout has the same bindings.
  if (!bound.pushed || bound.pushed->layout().bindings != wanted->bindings)
    bound = {.pushed = std::make_shared<DescriptorSet>(wanted, 0)};
  return *bound.pushed;
}

void ComputeState::push(VkShaderStageFlags stages, uint32_t offset, ByteView values) {
  if ((stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) return;
  if (push_constants.size() < offset + values.size()) push_constants.resize(offset + values.size());
  copy_bytes(values, push_constants.data() + offset);
}

void Recording::reset(VkCommandBufferUsageFlags usage) {
  one_time_ = (usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) != 0;
  simultaneous_ = (usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0;
  // Clearing each member keeps its memory for the next recording.
  state.pipeline = nullptr;
  state.sets.clear();
  state.descriptor_buffers.clear();
  state.push_constants.clear();
  state.conditional = false;
  commands_.clear();
  open_labels_.clear();
}

void Recording::begin_label(const char* text) {
  open_labels_.push_back(std::make_shared<Label>(text));
  commands_.push_back({.label = open_labels_.back()});
}

void Recording::end_label() {
  if (!open_labels_.empty()) open_labels_.pop_back();
  commands_.emplace_back();
}

void Recording::execute(const Recording& secondary) {
  for (const RecordedCommand& command : secondary.commands_)
    commands_.emplace_back(command).inherits_condition |= state.conditional;
}

}  // namespace vkr::layer
