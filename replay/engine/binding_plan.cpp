#include "replay/engine/binding_plan.h"

#include <algorithm>

#include "common/text.h"

namespace vkr {

std::vector<gpu::Binding> plan_bindings(const Capture& capture, const Shader& shader,
                                        const Locate& locate) {
  std::map<std::pair<uint32_t, uint32_t>, gpu::Binding> by_place;
  for (const spirv::Resource& resource : shader.interface.resources)
    if (resource.access.used)
      by_place[{resource.set, resource.binding}] = {
          resource.set, resource.binding,
          capture.set_layouts[resource.set].find(resource.binding)->type,
          std::vector(std::max<uint64_t>(resource.count, 1), locate(nullptr))};
  for (const View& view : capture.views) {
    const auto found = by_place.find({view.set, view.binding});
    if (found == by_place.end()) continue;
    std::vector<VkDescriptorBufferInfo>& elements = found->second.elements;
    if (elements.size() <= view.element) elements.resize(view.element + 1, locate(nullptr));
    elements[view.element] =
        view.region ? locate(&view) : VkDescriptorBufferInfo{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
  }
  std::vector<gpu::Binding> bindings;
  for (auto& [place, binding] : by_place) bindings.push_back(std::move(binding));
  return bindings;
}

Coverage reach(const Capture& capture, const Shader& shader, bool spirv::Access::*kind) {
  Coverage coverage(capture.regions.size());
  for (const View& view : capture.views) {
    const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
    if (view.region && resource != nullptr && resource->access.*kind)
      coverage[*view.region].add(view.range);
  }
  return coverage;
}

std::string describe_place(const Capture& capture, const Shader& shader, size_t region,
                           uint64_t offset) {
  std::string text = strf("byte {} of region {}", offset, region);
  std::pair<bool, uint64_t> best{false, 0};  // A written binding, and then the nearest.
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
