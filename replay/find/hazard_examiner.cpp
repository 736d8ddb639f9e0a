#include "replay/find/hazard_examiner.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/application/captures/derived_capture.h"
#include "replay/application/captures/join.h"
#include "replay/application/captures/shared_regions.h"
#include "replay/find/real_reads.h"
#include "replay/source/fit.h"
#include "replay/worker/binding_plan.h"

namespace vkr {
namespace {

// So many dispatches without a barrier are kept for a replay.
constexpr size_t kMaxUnsynchronized = 256;

// Names the first of the bytes, as in "byte 64 of set 0 binding 2".
std::string place_in_capture(const CaptureFolder& folder, const AllocationBytes& bytes) {
  const Capture& capture = folder.capture();
  const auto& [allocation, own] = *bytes.begin();
  const uint64_t address = own.begin()->begin;
  for (size_t i = 0; i < capture.regions.size(); ++i)
    for (const RegionPiece& piece : pieces_of(capture.regions[i]))
      if (capture.regions[i].allocation == allocation &&
          RangeSet(piece.addresses()).contains(address))
        return describe_place(capture, captured_shader(folder), i,
                              piece.range.begin + address - piece.address);
  return "its memory";
}

AllocationBytes grid_bytes(const Capture& capture) {
  return capture.position->grid ? bytes_at_place(*capture.position->grid) : AllocationBytes();
}

std::string doubt_text(EarlierAccess::Doubt doubt) {
  if (doubt == EarlierAccess::kOtherQueue)
    return "another queue may be using the same bytes, and no wait lies between them";
  if (doubt == EarlierAccess::kLongAgo)
    return strf(
        "work more than {} dispatches earlier may have used the same bytes, and no barrier "
        "protects them",
        kMaxUnsynchronized);
  return "a transfer of texels or query results may have used the same bytes, and no barrier "
         "protects them";
}

}  // namespace

std::set<Path> HazardExaminer::examine(const std::vector<CaptureFolder>& batch) {
  if (result.found) return {};
  std::vector<Suspect> suspects;
  for (const CaptureFolder& folder : batch) {
    Suspect suspect = follow(folder);
    const Capture& capture = folder.capture();
    const DispatchName dispatch = name_of_dispatch(capture);
    if (!options_.selector.matches({{capture.name, dispatch.shader}, dispatch.groups},
                                   capture.labels))
      continue;
    if (capture.lost_device)
      skip(dispatch, "the device was lost in it; `vkreplay find hang` captures it");
    else
      suspects.push_back(std::move(suspect));
  }
  measure(suspects);
  for (size_t i = 0; i < suspects.size() && !result.found; ++i) decide(suspects[i]);

  std::set<Path> needed;
  for (auto& [id, queue] : queues_) {
    std::set<uint64_t> serials;
    for (const UnsynchronizedAccesses* accesses : {&queue.accesses, &queue.grid_writes})
      for (const EarlierAccess& access : accesses->all())
        if (access.can_be_replayed()) serials.insert(access.serial);
    std::erase_if(queue.dispatches,
                  [&](const auto& entry) { return !serials.contains(entry.first); });
    for (const auto& [serial, folder] : queue.dispatches) needed.insert(folder.path());
  }
  return needed;
}

HazardExaminer::Suspect HazardExaminer::follow(const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  const QueuePosition& position = *capture.position;
  QueueState& queue = queues_[position.queue];
  // The barriers before a dispatch that was not captured are not known.
  if (queue.next_serial != position.serial) queue = {};
  queue.next_serial = position.serial + 1;
  for (UnsynchronizedAccesses* accesses : {&queue.accesses, &queue.grid_writes}) {
    for (const QueueCommand& command : position.commands) accesses->apply(command, position.serial);
    if (position.serial > kMaxUnsynchronized)
      accesses->merge_before(position.serial - kMaxUnsynchronized);
  }

  Accesses bound = bound_accesses(folder);
  AllocationBytes read = bytes_in_allocations(capture, bound.read);
  const AllocationBytes written = bytes_in_allocations(capture, bound.written);
  const AllocationBytes grid = grid_bytes(capture);
  Suspect suspect{folder, {}, queue.accesses.other_queue_runs()};
  const auto compare = [&](const EarlierAccess& access, Overlap::Later later,
                           const AllocationBytes& bytes) {
    if ((access.is_write || later == Overlap::kWrites) &&
        !common_bytes(access.bytes, bytes).empty())
      suspect.overlaps.push_back({later, access,
                                  access.can_be_replayed()
                                      ? std::optional(queue.dispatches.at(access.serial))
                                      : std::nullopt});
  };
  for (const EarlierAccess& access : queue.accesses.all()) {
    compare(access, Overlap::kWrites, written);
    compare(access, Overlap::kReads, read);
  }
  for (const EarlierAccess& access : queue.grid_writes.all())
    compare(access, Overlap::kReadsGrid, grid);
  // The latest is tried first, because a barrier after it would also protect against the others.
  std::ranges::reverse(suspect.overlaps);

  for (const auto& [allocation, bytes] : grid) read[allocation] = read[allocation] | bytes;
  queue.accesses.add_dispatch(position.serial, read, written);
  for (size_t i = 0; i < bound.written.size(); ++i)
    if ((capture.regions[i].buffer_usage & VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT) == 0)
      bound.written[i] = {};
  queue.grid_writes.add_dispatch(position.serial, {}, bytes_in_allocations(capture, bound.written));
  queue.dispatches.emplace(position.serial, folder);
  return suspect;
}

void HazardExaminer::measure(const std::vector<Suspect>& suspects) {
  constexpr size_t kMaxRemembered = 4096;
  if (measured_.size() > kMaxRemembered) measured_.clear();
  const auto add = [&](const CaptureFolder& folder) {
    if (const auto [place, is_new] = measured_.try_emplace(contents_key(folder.capture())); is_new)
      place->second = try_to_measure(folder, options_.replay);
  };
  for (const Suspect& suspect : suspects)
    for (const Overlap& overlap : suspect.overlaps) {
      add(suspect.folder);
      if (overlap.earlier_dispatch) add(*overlap.earlier_dispatch);
    }
}

const Accesses& HazardExaminer::accesses_of(const CaptureFolder& folder) const {
  const Measured<Accesses>& known = measured_.at(contents_key(folder.capture()));
  if (!known)
    throw Error::could_not("{} cannot be replayed: {}", display_name(folder.capture()),
                           known.why_not);
  return *known;
}

AllocationBytes HazardExaminer::read_by(const CaptureFolder& folder,
                                        const AllocationBytes& suspected) const {
  const Coverage near_reads =
      bytes_in_regions(folder.capture(), suspected) & accesses_of(folder).read;
  return bytes_in_allocations(
      folder.capture(),
      !is_empty(near_reads) ? real_reads(folder, near_reads, options_.replay) : near_reads);
}

AllocationBytes HazardExaminer::conflict(const CaptureFolder& folder,
                                         const Overlap& overlap) const {
  const std::optional<CaptureFolder>& earlier = overlap.earlier_dispatch;
  AllocationBytes bytes = overlap.earlier.bytes;
  const auto keep_written_by = [&](const CaptureFolder& one) {
    bytes = common_bytes(bytes, bytes_in_allocations(one.capture(), accesses_of(one).written));
  };
  if (earlier && overlap.earlier.is_write) keep_written_by(*earlier);
  if (overlap.later == Overlap::kReads) return read_by(folder, bytes);
  if (overlap.later == Overlap::kReadsGrid)
    return common_bytes(bytes, grid_bytes(folder.capture()));
  keep_written_by(folder);
  if (!earlier || overlap.earlier.is_write) return bytes;
  const AllocationBytes in_grid = common_bytes(bytes, grid_bytes(earlier->capture()));
  return in_grid.empty() ? read_by(*earlier, bytes) : in_grid;
}

void HazardExaminer::decide(const Suspect& suspect) {
  std::string doubt;
  if (suspect.other_queue_runs)
    doubt =
        "another queue was given work with no wait between them, and the accesses of "
        "different queues are not compared";
  for (const Overlap& overlap : suspect.overlaps) {
    AllocationBytes bytes;
    try {
      bytes = conflict(suspect.folder, overlap);
    } catch (const Error& error) {
      os::throw_if_interrupted();
      doubt = error.what();
    }
    if (bytes.empty()) continue;
    if (overlap.earlier.doubt == EarlierAccess::kNone) {
      ++result.examined;
      return keep(suspect.folder, overlap, bytes);
    }
    doubt = doubt_text(overlap.earlier.doubt);
  }
  if (doubt.empty())
    ++result.examined;
  else
    skip(name_of_dispatch(suspect.folder.capture()), doubt);
}

void HazardExaminer::keep(const CaptureFolder& folder, const Overlap& overlap,
                          const AllocationBytes& bytes) {
  const auto& [later, access, earlier] = overlap;
  uint64_t size_bytes = 0;
  for (const auto& [allocation, own] : bytes) size_bytes += own.size_bytes();
  const bool has_waited = (access.waiting_stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0;
  FoundDispatch& found = result.found.emplace(FoundDispatch{name_of_dispatch(folder.capture())});
  if (earlier) found.earlier = name_of_dispatch(earlier->capture());
  found.reason =
      strf("it {} {} that {} {}, from {}, and {}", later == Overlap::kWrites ? "writes" : "reads",
           count_text(size_bytes, "byte"), earlier ? found.earlier->name : "a copy or a fill",
           access.is_write ? "wrote" : "read",
           later == Overlap::kReadsGrid ? "its indirect buffer" : place_in_capture(folder, bytes),
           has_waited ? "the barrier between them does not cover that memory or that access"
                      : "there is no barrier between them");
  if (!earlier) return write_alone(folder, destination_);
  join_steps({{&*earlier, accesses_of(*earlier)}, {&folder, accesses_of(folder)}},
             {.selected = 1, .keeps_all_bound_memory = true, .has_gaps = true}, destination_);
}

}  // namespace vkr
