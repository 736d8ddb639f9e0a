#include "replay/find/examiner.h"

#include <algorithm>

namespace vkr {

void Examiner::skip(const DispatchName& dispatch, const std::string& reason, uint64_t count) {
  const auto known = std::ranges::find_if(result.skipped, [&](const SkippedDispatches& one) {
    return std::tie(one.name, one.shader, one.groups, one.reason) ==
           std::tie(dispatch.name, dispatch.shader, dispatch.groups, reason);
  });
  if (known != result.skipped.end())
    known->count += count;
  else
    result.skipped.push_back({dispatch.name, dispatch.shader, dispatch.groups, count, reason});
}

DispatchName name_of_dispatch(const Capture& capture) {
  const std::optional<ReplacedDispatch>& own = capture.replaced;
  return {display_name(capture), own ? own->shader : capture.shader,
          capture.indirect ? kIndirectGroups
          : own            ? own->groups
                           : capture.groups,
          capture.position.value().key_occurrence};
}

std::string contents_key(const Capture& capture) {
  std::string text = strf("{} {} {} {} {}", capture.shader, groups_text(capture.groups),
                          groups_text(capture.base_group), to_hex(capture.push_constants),
                          capture.pipeline.required_subgroup_size);
  for (const auto& [id, value] : capture.pipeline.specialization)
    text += strf(" {}={}", id, to_hex(value));
  for (const View& view : capture.views) {
    text +=
        strf(" {}.{}.{}:{}+{}+{}{}", view.set, view.binding, view.element,
             view.region.value_or(UINT32_MAX), view.range.begin, view.range.end, to_hex(view.data));
    // The settings of image views and samplers are not in the text, so such a dispatch equals no
    // other.
    if (view.image_view || view.sampler) text += strf(" {}", capture.position.value().serial);
  }
  for (const Region& region : capture.regions)
    for (const auto* extents : {&region.before, &region.after})
      for (const Extent& extent : *extents) text += " " + extent.blob;
  return long_hash(bytes_of(text));
}

}  // namespace vkr
