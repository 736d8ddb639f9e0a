#include "replay/find/watched_dispatch.h"

#include <algorithm>

#include "replay/application/captures/accesses.h"
#include "replay/application/captures/shared_regions.h"

namespace vkr {
namespace {

// A replacement is named by the application's shader.
DispatchName name_of_dispatch(const Capture& capture) {
  const std::optional<ReplacedDispatch>& own = capture.replaced;
  return {display_name(capture), own ? own->shader : capture.shader,
          capture.indirect ? kIndirectGroups
          : own            ? own->groups
                           : capture.groups,
          capture.position.value().key_occurrence};
}

// A heap has thousands of descriptors, so each range of a region counts as one binding.
std::vector<TracedBinding> bindings_in(const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  const Accesses bound = bound_accesses(folder);
  std::vector<bool> has_storage(capture.regions.size());
  for (const View& view : capture.views)
    if (view.region && (!is_buffer_descriptor(view.type) || is_writable_descriptor(view.type)))
      has_storage[*view.region] = true;
  std::vector<TracedBinding> all;
  for (size_t i = 0; i < capture.regions.size(); ++i)
    for (const bool writes : {false, true})
      for (const RegionPiece& piece : pieces_of(capture.regions[i]))
        for (const Range& range :
             (writes ? bound.written : bound.read)[i] & RangeSet(piece.range)) {
          const uint64_t begin = piece.address + range.begin - piece.range.begin;
          all.push_back({.descriptor = {kAddressedSet},
                         .place = {capture.regions[i].allocation, {begin, begin + range.size()}},
                         .usage = capture.regions[i].buffer_usage,
                         .is_uniform = !has_storage[i],
                         .is_read = !writes,
                         .is_written = writes});
        }
  return all;
}

}  // namespace

HeldCapture hold_capture(const Path& folder) {
  return {new CaptureFolder(folder), [](const CaptureFolder* held) {
            std::error_code ignored;
            fs::remove_all(held->path(), ignored);
            delete held;
          }};
}

bool WatchedDispatch::can_be_replayed() const {
  return capture && !capture->capture().lost_device && !lacks_large_inputs(capture->capture());
}

Watched watched_dispatch(const HeldCapture& capture) {
  return std::make_shared<WatchedDispatch>(WatchedDispatch{name_of_dispatch(capture->capture()),
                                                           capture->capture().position->serial,
                                                           true,
                                                           {},
                                                           capture});
}

Watched watched_dispatch(const TracedDispatch& traced, const HeldCapture& capture) {
  const DispatchOutline& given = *traced.outline;
  const auto dispatch = std::make_shared<WatchedDispatch>(
      WatchedDispatch{{given.name, given.shader, given.groups, traced.key_occurrence},
                      traced.serial,
                      traced.is_selected,
                      traced.outline,
                      capture});
  if (capture) dispatch->name = name_of_dispatch(capture->capture());
  if (!given.has_all_bindings && dispatch->can_be_replayed()) {
    const auto outline = std::make_shared<DispatchOutline>(given);
    outline->bindings = bindings_in(*capture);
    outline->has_all_bindings = std::ranges::count(capture->capture().missing, kNotCopied,
                                                   &MissingDescriptors::reason) == 0;
    dispatch->outline = outline;
  }
  return dispatch;
}

bool lacks_large_inputs(const Capture& capture) {
  return std::ranges::count(capture.missing, kLeftOutForSpeed, &MissingDescriptors::reason) > 0;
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
