#include "replay/find/footprints.h"

#include <algorithm>

#include "common/format/extents.h"
#include "common/format/message_file.h"
#include "common/os/signals.h"
#include "replay/find/allocation_bytes.h"
#include "replay/find/real_reads.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

constexpr size_t kMaxRemembered = 4096;
constexpr uint64_t kEndOfAnyBinding = uint64_t{1} << 60;

DescriptorNumber descriptor_number(const View& view) {
  return {view.set, view.binding, view.element};
}

// Returns the dispatch with a region of its own for each buffer, so that a replay shows through
// which binding a byte is touched. Returns nothing if that is not needed, or takes too much memory.
std::optional<Capture> with_separate_buffers(const Capture& given, const BindingLimits& limits) {
  constexpr uint64_t kMaxAddedBytes = 256 << 20;
  Capture capture = given;
  capture.regions.clear();
  uint64_t size_bytes = 0;
  for (View& view : capture.views) {
    if (!view.region) continue;
    Region region = given.regions[*view.region];
    if (region.image) return std::nullopt;
    if (const auto limit = limits.sizes_bytes.find(descriptor_number(view));
        limit != limits.sizes_bytes.end())
      view.range.end = std::min(view.range.end, view.range.begin + limit->second);
    size_bytes += region.size_bytes = view.range.size();
    region.allocation_offset += view.range.begin;
    region.after = region.before = moved_part(region.before, view.range, 0);
    view.region = capture.regions.size();
    view.range = {0, view.range.size()};
    capture.regions.push_back(std::move(region));
  }
  for (const Region& region : given.regions) size_bytes -= std::min(size_bytes, region.size_bytes);
  if (capture.regions.size() == given.regions.size() || size_bytes > kMaxAddedBytes)
    return std::nullopt;
  return capture;
}

}  // namespace

void Footprints::offer(const WatchedDispatch& dispatch) {
  if (!dispatch.can_be_replayed()) return;
  const Capture& capture = dispatch.capture->capture();
  const uint64_t key = access_key(capture);
  const bool is_asked = capture.position->wants_limits;
  if (key == 0 ||
      (!is_asked && (!dispatch.outline || samples_.contains(key) ||
                     samples_.size() >= kMaxRemembered || !allowance_.take(*dispatch.capture))))
    return;
  Sample& sample = samples_.try_emplace(key, Sample{dispatch.capture}).first->second;
  if (!is_asked) return;
  analyse(sample);
  measure(sample);
  append_message(limits_, limits_of(key, sample));
}

void Footprints::analyse(Sample& sample) {
  if (std::exchange(sample.is_analysed, true)) return;
  try {
    sample.fixed = find_fixed_accesses(captured_shader(*sample.capture));
  } catch (const Error&) {
    os::throw_if_interrupted();
  }
  if (std::ranges::none_of(sample.fixed, [](const auto& entry) {
        return entry.second.reads || entry.second.writes;
      }))
    sample.capture.reset();
}

void Footprints::measure(Sample& sample) {
  const HeldCapture folder = std::exchange(sample.capture, nullptr);
  if (!folder) return;
  const Capture& capture = folder->capture();
  try {
    take_accesses(sample, capture, accesses_of(*folder), capture);
    if (const auto separate = with_separate_buffers(capture, limits_of(0, sample)))
      take_accesses(sample, *separate,
                    accesses_of(CaptureFolder(*folder, *separate, folder->spirv())), capture);
  } catch (const Error&) {
    os::throw_if_interrupted();
  }
}

void Footprints::take_accesses(Sample& sample, const Capture& capture, const Accesses& accesses,
                               const Capture& original) {
  for (size_t i = 0; i < capture.views.size(); ++i) {
    const View& view = capture.views[i];
    const auto fixed = sample.fixed.find({view.set, view.binding});
    if (!view.region || fixed == sample.fixed.end()) continue;
    const auto own = [&](const Coverage& all) {
      RangeSet bytes = moved_part(all[*view.region], view.range, 0);
      // The end of this binding may have cut accesses off, which a longer one would not.
      if (const uint64_t end = original.views[i].range.size(); bytes.contains(end - 1))
        bytes.add({end, kEndOfAnyBinding});
      return bytes;
    };
    OfBinding& known = sample.bindings[descriptor_number(view)];
    if (fixed->second.reads) known.read = own(accesses.read);
    if (fixed->second.writes) known.written = own(accesses.written);
  }
}

BindingLimits Footprints::limits_of(uint64_t key, const Sample& sample) {
  constexpr uint64_t kUnitBytes = 256;
  BindingLimits limits{key};
  for (const auto& [descriptor, known] : sample.bindings)
    if (known.read && known.written) {
      const RangeSet all = *known.read | *known.written | RangeSet({0, 1});
      limits.sizes_bytes[descriptor] = all.aligned(kUnitBytes).ranges().back().end;
    }
  return limits;
}

std::optional<RangeSet> Footprints::reach(const DispatchOutline& dispatch,
                                          const TracedBinding& binding, bool writes,
                                          const RangeSet& bytes) {
  const auto entry = samples_.find(dispatch.access_key);
  if (entry == samples_.end()) return std::nullopt;
  Sample& sample = entry->second;
  analyse(sample);
  const auto fixed = sample.fixed.find({binding.descriptor[0], binding.descriptor[1]});
  if (fixed == sample.fixed.end() || !(writes ? fixed->second.writes : fixed->second.reads))
    return std::nullopt;
  measure(sample);
  const auto known = sample.bindings.find(binding.descriptor);
  if (known == sample.bindings.end()) return std::nullopt;
  const Range range = binding.place.range;
  return bytes & moved_part(writes ? *known->second.written : *known->second.read,
                            {0, range.size()}, range.begin);
}

const Accesses& Footprints::accesses_of(const CaptureFolder& folder) {
  const std::string key = contents_key(folder.capture());
  if (measured_.size() > kMaxRemembered) measured_.clear();
  if (!measured_.contains(key)) measured_[key] = try_to_measure(folder, replay_);
  const Measured<Accesses>& known = measured_.at(key);
  if (!known)
    throw Error::could_not("{} cannot be replayed: {}", display_name(folder.capture()),
                           known.why_not);
  return *known;
}

RangeSet Footprints::touched(const CaptureFolder& folder, uint64_t allocation, bool writes,
                             const RangeSet& bytes) {
  const Accesses& accesses = accesses_of(folder);
  Coverage found = bytes_in_regions(folder.capture(), {{allocation, bytes}}) &
                   (writes ? accesses.written : accesses.read);
  if (!writes && !is_empty(found)) found = real_reads(folder, found, replay_);
  return bytes_in_allocations(folder.capture(), found)[allocation];
}

}  // namespace vkr
