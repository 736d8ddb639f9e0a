#include "common/format/capture.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr {

const LayoutBinding* SetLayout::find(uint32_t binding) const {
  const auto found = std::ranges::lower_bound(bindings, binding, {}, &LayoutBinding::binding);
  return found != bindings.end() && found->binding == binding ? &*found : nullptr;
}

std::vector<Extent> Region::changes() const {
  std::vector<Extent> changed;
  for (const Extent& extent : after) {
    const auto same = std::ranges::lower_bound(
        before, extent.range.begin, {}, [](const Extent& other) { return other.range.begin; });
    if (same == before.end() || *same != extent) changed.push_back(extent);
  }
  return changed;
}

RangeSet bytes_in(const std::vector<Extent>& extents) {
  RangeSet bytes;
  for (const Extent& extent : extents) bytes.add(extent.range);
  return bytes;
}

std::array<uint64_t, 3> groups_end(const Groups& base_group, const Groups& groups) {
  std::array<uint64_t, 3> end{};
  for (size_t i = 0; i < end.size(); ++i) end[i] = uint64_t{base_group[i]} + groups[i];
  return end;
}

std::string groups_text(const Groups& groups) {
  return strf("{},{},{}", groups[0], groups[1], groups[2]);
}

std::string binding_text(uint32_t set, uint32_t binding, uint32_t element) {
  if (set == kAddressedSet) return strf("addressed buffer {}", element);
  return strf("set {} binding {}{}", set, binding, element > 0 ? strf("[{}]", element) : "");
}

std::string display_name(const Capture& capture) {
  if (!capture.name.empty()) return capture.name;
  return capture.labels.empty() ? capture.shader : capture.labels.back();
}

}  // namespace vkr
