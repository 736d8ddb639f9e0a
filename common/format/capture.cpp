#include "common/format/capture.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/format/extents.h"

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
  if (const auto step = step_of_set(set))
    return strf("step {}'s {}", *step, binding_text(own_set(set), binding, element));
  return strf("set {} binding {}{}", set, binding, element > 0 ? strf("[{}]", element) : "");
}

std::string display_name(const Dispatch& dispatch) {
  if (!dispatch.name.empty()) return dispatch.name;
  return dispatch.labels.empty() ? dispatch.shader : dispatch.labels.back();
}

Coverage operator|(Coverage a, const Coverage& b) {
  for (size_t i = 0; i < b.size(); ++i) a[i] = a[i] | b[i];
  return a;
}

Coverage operator&(const Coverage& a, const Coverage& b) { return a - (a - b); }

Coverage operator-(Coverage a, const Coverage& b) {
  for (size_t i = 0; i < b.size(); ++i) a[i] = a[i] - b[i];
  return a;
}

bool is_empty(const Coverage& coverage) { return std::ranges::all_of(coverage, &RangeSet::empty); }

std::string binding_file_name(const View& view) {
  if (view.set == kAddressedSet) return strf("addressed{}", view.element);
  const std::optional<uint32_t> step = step_of_set(view.set);
  return strf("{}set{}-binding{}{}", step ? strf("step{}-", *step) : "", own_set(view.set),
              view.binding, view.element > 0 ? strf("-{}", view.element) : "");
}

std::vector<Extent> Region::final_contents() const {
  std::vector<Extent> contents = before;
  overlay(contents, after);
  return contents;
}

}  // namespace vkr
