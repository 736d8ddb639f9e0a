#include "replay/find/hazard_examiner.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/engine/binding_plan.h"
#include "replay/jobs/derived_capture.h"
#include "replay/jobs/in_child.h"
#include "replay/sequences/join.h"
#include "replay/sequences/shared_regions.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// So many dispatches without a barrier are remembered.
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

}  // namespace

std::set<Path> HazardExaminer::examine(const std::vector<CaptureFolder>& batch) {
  if (result.found) return {};
  std::vector<Suspect> suspects;
  for (const CaptureFolder& folder : batch)
    if (std::optional<Suspect> suspect = follow(folder)) suspects.push_back(std::move(*suspect));
  measure(suspects);
  for (size_t i = 0; i < suspects.size() && !result.found; ++i) decide(suspects[i]);

  std::set<Path> needed;
  for (auto& [id, queue] : queues_) {
    std::erase_if(queue.dispatches, [&, &state = queue](const auto& entry) {
      return std::ranges::none_of(state.accesses.all(), [&](const EarlierAccess& access) {
        return !access.is_transfer && access.serial == entry.first;
      });
    });
    for (const auto& [serial, folder] : queue.dispatches) needed.insert(folder.path());
  }
  if (queues_.size() > 1)
    result.notes.add(
        "each queue was examined by itself, so a missing semaphore between two would not be found");
  return needed;
}

std::optional<HazardExaminer::Suspect> HazardExaminer::follow(const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  const QueuePosition& position = *capture.position;
  QueueState& queue = queues_[position.queue];
  // The barriers before a dispatch that was not captured are not known.
  if (std::exchange(queue.next_serial, position.serial + 1) != position.serial) queue.accesses = {};
  for (const QueueCommand& command : position.commands)
    queue.accesses.apply(command, position.serial);
  const bool forgets = !queue.accesses.all().empty() &&
                       position.serial - queue.accesses.all()[0].serial > kMaxUnsynchronized;
  if (forgets) queue.accesses.forget_before(position.serial - kMaxUnsynchronized);

  const Accesses bound = bound_accesses(folder);
  const AllocationBytes read = bytes_in_allocations(capture, bound.read);
  const AllocationBytes written = bytes_in_allocations(capture, bound.written);
  Suspect suspect{folder};
  for (const EarlierAccess& access : queue.accesses.all())
    if (!common_bytes(access.bytes, written).empty() ||
        (access.is_write && !common_bytes(access.bytes, read).empty()))
      suspect.earlier.emplace_back(access, access.is_transfer
                                               ? std::nullopt
                                               : std::optional(queue.dispatches.at(access.serial)));
  queue.accesses.add_dispatch(position.serial, read, written);
  queue.dispatches.emplace(position.serial, folder);

  const DispatchName dispatch = name_of_dispatch(capture);
  if (!options_.selector.matches({{capture.name, dispatch.shader}, dispatch.groups},
                                 capture.labels))
    return std::nullopt;
  if (forgets)
    result.notes.add(
        strf("accesses more than {} dispatches apart were not compared", kMaxUnsynchronized));
  if (capture.lost_device)
    skip(dispatch, "the device was lost in it; `vkreplay find hang` captures it");
  else if (suspect.earlier.empty())
    ++result.examined;
  else
    return suspect;
  return std::nullopt;
}

void HazardExaminer::measure(const std::vector<Suspect>& suspects) {
  constexpr size_t kMaxRemembered = 4096;
  if (measured_.size() > kMaxRemembered) measured_.clear();
  std::vector<const CaptureFolder*> waiting;
  const auto add = [&](const CaptureFolder& folder) {
    if (measured_.try_emplace(contents_key(folder.capture())).second) waiting.push_back(&folder);
  };
  for (const Suspect& suspect : suspects) {
    add(suspect.folder);
    for (const auto& [access, folder] : suspect.earlier)
      if (folder) add(*folder);
  }
  const std::vector<Measured<Accesses>> found =
      try_to_measure(waiting.size(), options_.replay, [&](size_t i) { return *waiting[i]; });
  for (size_t i = 0; i < found.size(); ++i)
    measured_[contents_key(waiting[i]->capture())] = found[i];
}

AllocationBytes HazardExaminer::conflict(const Suspect& suspect, size_t index, bool by_later_write,
                                         bool exactly) const {
  const auto touched = [&](const CaptureFolder& folder, bool is_write) {
    Accesses accesses = *measured_.at(contents_key(folder.capture()));
    if (exactly && !is_write)
      accesses = run_in_child(options_.replay.isolation, [&] {
        const Shader shader = captured_shader(folder);
        Replayer replayer(folder, options_.replay, {&shader});
        return Accesses{
            exact_reads(replayer, replayer.build(shader), accesses.read, accesses.read)};
      });
    return bytes_in_allocations(folder.capture(), is_write ? accesses.written : accesses.read);
  };
  const auto& [access, folder] = suspect.earlier[index];
  const AllocationBytes both = common_bytes(access.bytes, touched(suspect.folder, by_later_write));
  return folder && !both.empty() ? common_bytes(both, touched(*folder, access.is_write)) : both;
}

void HazardExaminer::decide(const Suspect& suspect) {
  const auto expect_measured = [&](const CaptureFolder& folder) {
    if (const Measured<Accesses>& known = measured_.at(contents_key(folder.capture())); !known)
      throw Error::could_not("{} cannot be replayed: {}", display_name(folder.capture()),
                             known.why_not);
  };
  try {
    expect_measured(suspect.folder);
    // The latest is tried first, because a barrier after it would also protect against the others.
    for (size_t i = suspect.earlier.size(); i-- > 0 && !result.found;) {
      const auto& [access, folder] = suspect.earlier[i];
      if (folder) expect_measured(*folder);
      for (const bool by_later_write : {false, true}) {
        if (result.found || (!access.is_write && !by_later_write) ||
            conflict(suspect, i, by_later_write, false).empty())
          continue;
        if (const AllocationBytes bytes = conflict(suspect, i, by_later_write, true);
            !bytes.empty())
          keep(suspect, i, by_later_write, bytes);
      }
    }
    ++result.examined;
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (result.found) throw;
    skip(name_of_dispatch(suspect.folder.capture()), error.what());
  }
}

void HazardExaminer::keep(const Suspect& suspect, size_t index, bool by_later_write,
                          const AllocationBytes& bytes) {
  const auto& [access, earlier] = suspect.earlier[index];
  uint64_t size_bytes = 0;
  for (const auto& [allocation, own] : bytes) size_bytes += own.size_bytes();
  const bool has_waited = (access.waiting_stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0;
  FoundDispatch& found =
      result.found.emplace(FoundDispatch{name_of_dispatch(suspect.folder.capture())});
  if (earlier) found.earlier = name_of_dispatch(earlier->capture());
  found.reason =
      strf("it {} {} that {} {}, from {}, and {}", by_later_write ? "writes" : "reads",
           count_text(size_bytes, "byte"), earlier ? found.earlier->name : "a copy or a fill",
           access.is_write ? "wrote" : "read", place_in_capture(suspect.folder, bytes),
           has_waited ? "the barrier between them does not cover that memory or that access"
                      : "there is no barrier between them");
  if (!earlier) return write_alone(suspect.folder, destination_);
  const auto step = [&](const CaptureFolder& folder) {
    return JoinedStep{&folder, *measured_.at(contents_key(folder.capture()))};
  };
  join_steps({step(*earlier), step(suspect.folder)},
             {.selected = 1, .keeps_all_bound_memory = true, .has_gaps = true}, destination_);
}

}  // namespace vkr
