#include "replay/find/unwritten_examiner.h"

#include "common/format/extents.h"
#include "common/format/unwritten_pattern.h"
#include "common/os/signals.h"
#include "replay/find/real_reads.h"

namespace vkr {

void UnwrittenMemory::add(const Place& place) {
  bytes_[place.memory] = bytes_[place.memory] | RangeSet(place.range);
}

void UnwrittenMemory::remove(const Place& place) {
  const auto known = bytes_.find(place.memory);
  if (known == bytes_.end()) return;
  known->second = known->second - RangeSet(place.range);
  if (known->second.empty()) bytes_.erase(known);
}

void UnwrittenMemory::apply(const QueueCommand& command) {
  if (command.kind == QueueCommand::kBarrier) return;
  if (command.kind == QueueCommand::kDraw ||
      (command.kind == QueueCommand::kWrite && !command.to && command.accesses.empty()))
    bytes_.clear();
  if (command.to) remove(*command.to);
  for (const TransferAccess& access : command.accesses)
    if (command.kind == QueueCommand::kDiscard)
      add(access.place);
    else if (access.is_write)
      remove(access.place);
}

void UnwrittenMemory::apply(const DispatchOutline& dispatch) {
  if (!dispatch.has_all_bindings) bytes_.clear();
  for (const TracedBinding& binding : dispatch.bindings)
    if (binding.is_written) remove(binding.place);
}

void UnwrittenExaminer::take_event(const TraceEvent& event) {
  if (const auto* batch = std::get_if<TracedBatch>(&event)) device_ = batch->device;
  if (const auto* memory = std::get_if<DeviceOnlyMemory>(&event))
    devices_[memory->device].add(memory->place);
}

void UnwrittenExaminer::take_dispatch(const Watched& dispatch) {
  if (dispatch->is_selected && dispatch->can_be_replayed() && !has_enough_faults() &&
      !reported_shaders_.contains(dispatch->name.shader)) {
    try {
      judge(*dispatch);
      ++result.examined;
    } catch (const Error& error) {
      os::throw_if_interrupted();
      result.skip(dispatch->name, error.what());
    }
  }
  devices_[device_].apply(*dispatch->outline);
}

Coverage UnwrittenExaminer::bytes_with_pattern(const CaptureFolder& folder,
                                               const Coverage& readable) {
  constexpr size_t kMaxRemembered = 1 << 16;
  constexpr uint64_t kRememberedBytes = 4096;
  if (pattern_in_blob_.size() > kMaxRemembered) pattern_in_blob_.clear();
  Coverage found(readable.size());
  for (size_t i = 0; i < readable.size(); ++i) {
    const Region& region = folder.capture().regions[i];
    if ((region.memory_properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) == 0) continue;
    for (const Extent& extent : region.before) {
      if ((readable[i] & RangeSet(extent.range)).empty()) continue;
      if (extent.range.size() < kRememberedBytes || !pattern_in_blob_.contains(extent.blob))
        pattern_in_blob_[extent.blob] =
            find_unwritten_pattern(folder.read(region.before, extent.range),
                                   region.allocation_offset + extent.range.begin);
      found[i] = found[i] | moved_part(pattern_in_blob_[extent.blob], {0, extent.range.size()},
                                       extent.range.begin);
    }
  }
  return found;
}

Coverage UnwrittenExaminer::suspected_bytes(const WatchedDispatch& dispatch) {
  const CaptureFolder& folder = *dispatch.capture;
  const Coverage readable = bound_accesses(folder).read;
  const Coverage unwritten = (bytes_in_regions(folder.capture(), devices_[device_].bytes()) |
                              bytes_with_pattern(folder, readable)) &
                             readable;
  AllocationBytes in_allocations = bytes_in_allocations(folder.capture(), unwritten);
  AllocationBytes reachable;
  for (const TracedBinding& binding : dispatch.outline->bindings) {
    const uint64_t memory = binding.place.memory;
    const RangeSet bound = in_allocations[memory] & RangeSet(binding.place.range);
    if (binding.is_read && !bound.empty())
      reachable[memory] =
          reachable[memory] |
          footprints_.reach(*dispatch.outline, binding, false, bound).value_or(bound);
  }
  return bytes_in_regions(folder.capture(), reachable);
}

void UnwrittenExaminer::judge(const WatchedDispatch& dispatch) {
  const CaptureFolder& folder = *dispatch.capture;
  const Coverage suspected = suspected_bytes(dispatch);
  for (size_t i = 0; i < suspected.size(); ++i) {
    if (suspected[i].empty()) continue;
    const Accesses accesses = footprints_.accesses_of(folder);
    Coverage read(suspected.size());
    read[i] = suspected[i] & accesses.read[i];
    if (!is_empty(read)) read = real_reads(folder, read, options_.replay);
    if (is_empty(read) || !output_depends_on(folder, read, options_.replay)) continue;
    reported_shaders_.insert(dispatch.name.shader);
    FoundDispatch& found =
        add_fault(dispatch, strf("its result depends on {} that nothing wrote{}, from {}",
                                 count_text(read[i].size_bytes(), "byte"),
                                 folder.capture().regions[i].image
                                     ? " since the image had the undefined layout"
                                     : "",
                                 place_in_capture(folder, read)))
            .found;
    found.place = find_reading_line(folder, read, options_.replay);
    for (const View& view : folder.capture().views)
      if (view.region == i && view.set != kAddressedSet &&
          RangeSet(view.range).contains(read[i].begin()->begin))
        found.binding = strf("{}.{}", view.set, view.binding);
    return;
  }
}

}  // namespace vkr
