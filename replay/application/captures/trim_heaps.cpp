#include "replay/application/captures/trim_heaps.h"

#include <algorithm>

#include "common/format/capture_writer.h"
#include "common/os/signals.h"
#include "replay/check/output/check_captures.h"
#include "replay/instrument/descriptor_marks.h"
#include "replay/source/fit.h"
#include "replay/worker/descriptor_use.h"

namespace vkr {
namespace {

// Returns the heaps that the shader uses, with their elements. Finding out which elements it uses
// takes a replay, so the result is empty if the heaps name only a few small resources.
DescriptorList heaps_worth_trimming(const Capture& capture, const Shader& shader) {
  constexpr size_t kFewRegions = 8;
  constexpr uint64_t kFewBytes = 16 << 20;
  DescriptorList heaps = held_descriptors(capture);
  std::erase_if(heaps, [&](const auto& entry) {
    const auto [set, binding] = entry.first;
    const spirv::Resource* resource = shader.interface.find(set, binding);
    return set == kAddressedSet || resource == nullptr || !resource->access.used ||
           !is_heap(*capture.set_layouts[set].find(binding));
  });
  std::set<uint32_t> regions;
  for (const View& view : capture.views)
    if (view.region && heaps.contains({view.set, view.binding})) regions.insert(*view.region);
  uint64_t size_bytes = 0;
  for (const uint32_t region : regions) size_bytes += capture.regions[region].size_bytes;
  if (regions.size() < 2 || (regions.size() <= kFewRegions && size_bytes <= kFewBytes)) return {};
  return heaps;
}

// Keeps every region that a used descriptor refers to, and every view of such a region.
Capture without_unused_regions(const Capture& whole, const DescriptorList& used) {
  std::vector<bool> is_kept(whole.regions.size());
  for (const View& view : whole.views)
    if (const auto heap = used.find({view.set, view.binding});
        view.region && (heap == used.end() || heap->second.contains(view.element)))
      is_kept[*view.region] = true;
  Capture capture = whole;
  capture.regions.clear();
  capture.views.clear();
  std::vector<uint32_t> new_regions;
  for (size_t i = 0; i < is_kept.size(); ++i) {
    new_regions.push_back(capture.regions.size());
    if (is_kept[i]) capture.regions.push_back(whole.regions[i]);
  }
  DescriptorList dropped;
  std::vector<std::optional<uint32_t>> new_views;
  for (const View& view : whole.views) {
    if (view.region && !is_kept[*view.region]) {
      dropped[{view.set, view.binding}].add({view.element, view.element + 1ULL});
      new_views.emplace_back();
      continue;
    }
    new_views.emplace_back(capture.views.size());
    capture.views.push_back(view);
    if (view.region) capture.views.back().region = new_regions[*view.region];
  }
  for (const auto& [place, elements] : dropped)
    capture.missing.push_back(
        {place.first, place.second, elements.coarsened(kMaxMissingRanges), kDroppedAsUnused});
  if (capture.cache_history)
    for (std::vector<Touch>& touches : *capture.cache_history)
      for (Touch& touch : touches)
        if (touch.view) touch.view = new_views[*touch.view];
  return capture;
}

}  // namespace

bool trim_heaps(const CaptureFolder& folder, const ReplayOptions& replay, const Path& scratch) {
  const Capture& whole = folder.capture();
  if (whole.outputs_hashed || !whole.ran) return false;
  const Shader captured = captured_shader(folder);
  const DescriptorList heaps = heaps_worth_trimming(whole, captured);
  if (heaps.empty()) return false;
  DescriptorList used;
  {
    Replayer replayer(folder, replay, {&captured});
    if (!replayer.replay_device().executes()) return false;
    used = find_used_descriptors(replayer, replayer.build(captured).shader, heaps);
  }
  Capture capture = without_unused_regions(whole, used);
  if (capture.regions.size() == whole.regions.size()) return false;
  CaptureWriter writer(scratch);
  for (const Region& region : capture.regions)
    for (const std::vector<Extent>* extents : {&region.before, &region.after})
      writer.store_part(folder, *extents, RangeSet({0, region.size_bytes}), false);
  writer.describe(capture, folder.spirv());
  try {
    if (replay_and_check(CaptureFolder(writer.folder()), captured, std::nullopt, replay, {})
            .check.verdict != OutputVerdict::kBitExact)
      return false;
  } catch (const Error&) {
    // The shader uses other descriptors in each run. The whole capture is proved instead.
    os::throw_if_interrupted();
    return false;
  }
  writer.replace(folder);
  return true;
}

}  // namespace vkr
