#include "replay/worker/binding_plan.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr {

std::vector<gpu::Binding> plan_bindings(const Capture& capture, const Shader& shader,
                                        const Locate& locate) {
  std::map<std::pair<uint32_t, uint32_t>, gpu::Binding> by_set_and_binding;
  const auto grow = [&](gpu::Binding& binding, size_t count) {
    gpu::Descriptor empty{.type = std::nullopt};
    // Writing every unused element of a large heap would take longer than the rest of a replay.
    constexpr size_t kMaxFilled = 4096;
    if (is_buffer_descriptor(binding.type) &&
        (count <= kMaxFilled || (binding.flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) == 0))
      empty = {locate(nullptr).buffer, binding.type};
    binding.elements.resize(count, empty);
  };
  for (const spirv::Resource& resource : shader.interface.resources) {
    if (!resource.access.used || resource.set == kAddressedSet) continue;
    const LayoutBinding& declared = *capture.set_layouts[resource.set].find(resource.binding);
    gpu::Binding& binding = by_set_and_binding[{resource.set, resource.binding}] = {
        resource.set, resource.binding, declared.type, {}, declared.flags};
    if (declared.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT) binding.mutable_types = resource.all_types;
    const auto is_here = [&](const auto& entry) {
      return entry.set == resource.set && entry.binding == resource.binding;
    };
    if (std::ranges::any_of(capture.missing, is_here))
      binding.flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
    const auto last = std::find_if(capture.views.rbegin(), capture.views.rend(), is_here);
    if (declared.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
      binding.data.resize(std::min(declared.count, kMaxPushBytes));
    else
      grow(binding, std::max<uint64_t>(resource.count,
                                       last != capture.views.rend() ? last->element + 1 : 1));
  }
  for (const View& view : capture.views) {
    const auto found = by_set_and_binding.find({view.set, view.binding});
    if (found == by_set_and_binding.end()) continue;
    gpu::Binding& binding = found->second;
    binding.data = view.data;
    if (!view.data.empty()) continue;
    binding.elements[view.element] = locate(&view);
    if (binding.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT) binding.mutable_types.insert(view.type);
  }
  std::vector<gpu::Binding> bindings;
  for (auto& [place, binding] : by_set_and_binding) bindings.push_back(std::move(binding));
  return bindings;
}

Coverage accessible_bytes(const Capture& capture, const Shader& shader, bool spirv::Access::*kind) {
  if (!shader.passes.empty()) {
    Coverage of_all(capture.regions.size());
    for (const Pass& pass : shader.passes)
      of_all = of_all | accessible_bytes(*pass.capture, pass.shader, kind);
    return of_all;
  }
  std::vector<std::pair<uint32_t, Range>> all;
  for (const View& view : capture.views) {
    const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
    if (view.region && resource != nullptr && resource->access.*kind &&
        (kind != &spirv::Access::written || is_writable_descriptor(view.type)))
      all.emplace_back(*view.region, view.range);
  }
  std::ranges::sort(all, {}, [](const auto& entry) { return entry.second.begin; });
  Coverage coverage(capture.regions.size());
  for (const auto& [region, range] : all) coverage[region].add(range);
  return coverage;
}

std::string describe_place(const Capture& capture, const Shader& shader, size_t region,
                           uint64_t offset) {
  std::string text = strf("byte {} of region {}", offset, region);
  // If several bindings contain the byte, a written one is preferred, and then the one that starts
  // nearest to it.
  std::pair<bool, uint64_t> best{false, 0};
  for (const View& view : capture.views) {
    const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
    if (view.region != region || offset < view.range.begin || offset >= view.range.end) continue;
    const std::pair rank(resource != nullptr && resource->access.written, view.range.begin);
    if (rank < best) continue;
    best = rank;
    text =
        strf("byte {} of {}{}", offset - view.range.begin,
             binding_text(view.set, view.binding, view.element),
             resource != nullptr && !resource->name.empty() ? strf(" ({})", resource->name) : "");
  }
  return text;
}

}  // namespace vkr
