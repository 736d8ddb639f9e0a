#include "replay/find/hazard_examiner.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/application/captures/join.h"
#include "replay/find/allocation_bytes.h"

namespace vkr {
namespace {

const char* between_text(Conflict::Between between) {
  constexpr std::array kTexts{
      "there is no barrier between them",
      "the event that is waited for between them was set before the earlier one",
      "the barrier between them is for other stages",
      "the barrier between them does not cover that memory or that access"};
  return kTexts.at(between);
}

std::string needed_barrier_text(const Conflict& conflict) {
  constexpr std::array<std::pair<const char*, const char*>, QueueAccess::kKinds> kScopes{
      {{"COMPUTE_SHADER", "SHADER_READ"},
       {"COMPUTE_SHADER", "UNIFORM_READ"},
       {"DRAW_INDIRECT", "INDIRECT_COMMAND_READ"},
       {"TRANSFER", "TRANSFER_READ"},
       {"COMPUTE_SHADER", "SHADER_WRITE"},
       {"TRANSFER", "TRANSFER_WRITE"}}};
  const auto scope = [&](const QueueAccess& access) {
    const auto [stage, mask] = kScopes.at(access.kind);
    // A write after a read needs only an execution dependency.
    return conflict.earlier.is_write() ? strf("{} with {}", stage, mask) : std::string(stage);
  };
  return strf("It needs a barrier from {} to {}", scope(conflict.earlier), scope(conflict.later));
}

// Names the first of the bytes, as the access's dispatch sees them.
std::string place_of_access(const QueueAccess& access, const RangeSet& bytes) {
  if (access.kind == QueueAccess::kGridRead) return "its indirect buffer";
  const CaptureFolder& folder = *access.dispatch->capture;
  return place_in_capture(folder,
                          bytes_in_regions(folder.capture(), {{access.place.memory, bytes}}));
}

std::string binding_of_access(const QueueAccess& access) {
  if (access.binding == nullptr || access.binding->descriptor[0] == kAddressedSet) return "";
  return strf("{}.{}", access.binding->descriptor[0], access.binding->descriptor[1]);
}

std::string shader_of_access(const QueueAccess& access) {
  return access.dispatch ? access.dispatch->name.shader : "";
}

}  // namespace

void HazardExaminer::take_event(const TraceEvent& event) {
  if (const auto* batch = std::get_if<TracedBatch>(&event)) start_batch(*batch);
  if (const auto* write = std::get_if<HostWrite>(&event)) take_host_write(*write);
}

void HazardExaminer::start_batch(const TracedBatch& batch) {
  batch_ = {batch.device, batch.queue, batch.number, batch.finished};
  QueueState& own = queues_[batch.queue];
  own.device = batch.device;
  own.accesses.finish(batch_.finished[batch.queue]);
  for (auto& [id, queue] : queues_)
    while (!queue.unfinished.empty() &&
           has_finished(batch.finished_on_host, id, queue.unfinished.front().batch))
      queue.unfinished.pop_front();
}

void HazardExaminer::take_command(const QueueCommand& command) {
  queues_[batch_.queue].accesses.apply(command);
  if (const auto accesses = queue_accesses(command, batch_.number); !accesses.empty())
    follow(accesses);
}

void HazardExaminer::take_dispatch(const Watched& dispatch) {
  std::string doubt = follow(queue_accesses(dispatch, batch_.number));
  if (!dispatch->outline->has_all_bindings)
    doubt = "only a whole capture shows which memory it can reach, and there is none";
  if (!dispatch->is_selected) return;
  if (doubt.empty())
    ++result.examined;
  else
    result.skip(dispatch->name, doubt);
}

std::string HazardExaminer::follow(const std::vector<QueueAccess>& accesses) {
  constexpr size_t kMaxUnfinished = 1 << 14;
  if (has_enough_faults()) return "";
  std::string doubt = compare_with_other_queues(accesses);
  QueueState& queue = queues_[batch_.queue];
  for (const Conflict& conflict : queue.accesses.add(accesses)) {
    // A transfer's fault is named by the dispatch before it.
    const Watched& named =
        conflict.later.dispatch ? conflict.later.dispatch : conflict.earlier.dispatch;
    if (!named || !named->is_selected) continue;
    const size_t known = result.faults.size();
    const std::string why = decide(conflict);
    if (result.faults.size() > known) {
      doubt.clear();
      break;
    }
    if (!why.empty()) doubt = why;
    if (!why.empty() && !conflict.later.dispatch) result.skip(named->name, why);
  }
  queue.unfinished.insert(queue.unfinished.end(), accesses.begin(), accesses.end());
  while (queue.unfinished.size() > kMaxUnfinished) queue.unfinished.pop_front();
  return doubt;
}

std::string HazardExaminer::decide(const Conflict& conflict) {
  if (reported_.contains({shader_of_access(conflict.earlier), shader_of_access(conflict.later)}))
    return "";
  const bool is_known =
      !conflict.is_long_ago && conflict.earlier.is_whole && conflict.later.is_whole;
  const auto [bytes, doubt] =
      overlap_of({&conflict.earlier, &conflict.later}, conflict.bytes, is_known);
  if (bytes.empty()) return "";
  if (conflict.is_long_ago)
    return "work long before it may have used the same bytes, and no barrier protects them";
  if (!is_known)
    return "a transfer of texels or query results may have used the same bytes, and no barrier "
           "protects them";
  if (doubt.empty()) add_hazard(conflict, bytes);
  return doubt;
}

// The layer does not see every way in which the host can wait, so this is no certain fault.
std::string HazardExaminer::compare_with_other_queues(const std::vector<QueueAccess>& accesses) {
  constexpr const char* kDoubt =
      "another queue may be using the same bytes, and no wait lies between them";
  for (const auto& [id, queue] : queues_) {
    if (id == batch_.queue || queue.device != batch_.device) continue;
    for (auto other = queue.unfinished.rbegin();
         other != queue.unfinished.rend() && !has_finished(batch_.finished, id, other->batch);
         ++other)
      for (const QueueAccess& own : accesses) {
        if (own.place.memory != other->place.memory || !(own.is_write() || other->is_write()) ||
            (!own.dispatch && !other->dispatch))
          continue;
        const RangeSet bound = RangeSet(own.place.range) & RangeSet(other->place.range);
        if (overlap_of({&own, &*other}, bound, true).bytes.empty()) continue;
        if (!own.dispatch && other->dispatch->is_selected)
          result.skip(other->dispatch->name, kDoubt);
        return kDoubt;
      }
  }
  return "";
}

HazardExaminer::Overlap HazardExaminer::overlap_of(std::vector<const QueueAccess*> accesses,
                                                   RangeSet bytes, bool wants_captures) {
  std::erase_if(accesses, [](const QueueAccess* access) { return access->binding == nullptr; });
  // Finding the exact reads takes further replays, so the writes come first.
  std::ranges::stable_sort(accesses, std::greater(), &QueueAccess::is_write);
  for (const QueueAccess* access : accesses)
    if (!bytes.empty())
      bytes =
          footprints_.reach(*access->dispatch->outline, *access->binding, access->is_write(), bytes)
              .value_or(bytes);
  std::string doubt;
  std::set<std::string> uncaptured;
  for (const QueueAccess* access : accesses) try {
      if (bytes.empty()) return {};
      if (access->dispatch->can_be_replayed())
        bytes = footprints_.touched(*access->dispatch->capture, access->place.memory,
                                    access->is_write(), bytes);
      else
        uncaptured.insert(access->dispatch->outline->shader);
    } catch (const Error& error) {
      os::throw_if_interrupted();
      doubt = error.what();
    }
  if (bytes.empty() || uncaptured.empty()) return {bytes, doubt};
  if (wants_captures) uncaptured_shaders_.merge(uncaptured);
  return {bytes,
          "it may use the same bytes as other work with no barrier or wait between them, and there "
          "is no capture that would show it"};
}

void HazardExaminer::add_hazard(const Conflict& conflict, const RangeSet& bytes) {
  const QueueAccess& earlier = conflict.earlier;
  const QueueAccess& later = conflict.later;
  const QueueAccess& own = later.dispatch ? later : earlier;
  reported_.emplace(shader_of_access(earlier), shader_of_access(later));
  Fault& fault =
      add_fault(*own.dispatch,
                strf("{} {} {} that {} {}, from {}, and {}. {}",
                     later.dispatch ? "it" : "a copy or a fill after it",
                     later.is_write() ? "writes" : "reads", count_text(bytes.size_bytes(), "byte"),
                     !later.dispatch    ? "it"
                     : earlier.dispatch ? earlier.dispatch->name.name
                                        : "a copy or a fill",
                     earlier.is_write() ? "wrote" : "read", place_of_access(own, bytes),
                     between_text(conflict.between), needed_barrier_text(conflict)));
  if (!later.dispatch || !earlier.dispatch) {
    // Two dispatches have a binding each, which the reason and the capture show.
    fault.found.binding = binding_of_access(own);
    return;
  }
  fault.found.earlier = earlier.dispatch->name;
  if (!later.dispatch->can_be_replayed() || !earlier.dispatch->can_be_replayed()) return;
  fault.write_capture = [first = earlier.dispatch->capture, second = later.dispatch->capture,
                         replay = options_.replay](const Path& destination) {
    Footprints footprints(replay, {});
    join_steps(
        {{&*first, footprints.accesses_of(*first)}, {&*second, footprints.accesses_of(*second)}},
        {.selected = 1, .keeps_all_bound_memory = true, .has_gaps = true}, destination);
  };
}

void HazardExaminer::take_host_write(const HostWrite& write) {
  for (const QueueAccess& access : queues_[write.queue].unfinished) {
    if (has_enough_faults()) return;
    if (access.is_write() || access.binding == nullptr || access.place.memory != write.memory ||
        !std::ranges::binary_search(write.serials, access.dispatch->serial) ||
        reported_.contains({"host", shader_of_access(access)}))
      continue;
    const auto [bytes, doubt] =
        overlap_of({&access}, write.bytes & RangeSet(access.place.range), true);
    if (bytes.empty()) continue;
    if (!doubt.empty()) {
      result.skip(access.dispatch->name, doubt);
      continue;
    }
    reported_.emplace("host", shader_of_access(access));
    add_fault(*access.dispatch,
              strf("the host writes {} that it reads, from {}, after submitting it and before "
                   "waiting for it",
                   count_text(bytes.size_bytes(), "byte"), place_of_access(access, bytes)))
        .found.binding = binding_of_access(access);
  }
}

bool HazardExaminer::asks_for_run(Watch& next, const Path& /*trace*/) const {
  if (!result.faults.empty()) return false;
  const size_t known = next.captured_shaders.size();
  next.captured_shaders.insert(uncaptured_shaders_.begin(), uncaptured_shaders_.end());
  return next.captured_shaders.size() > known;
}

}  // namespace vkr
