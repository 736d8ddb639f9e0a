#include "replay/find/unsynchronized.h"

#include <algorithm>

namespace vkr {
namespace {

struct AccessScope {
  VkPipelineStageFlags src_stages;  // A barrier from one of these waits for the access.
  VkPipelineStageFlags dst_stage;
  VkAccessFlags access;
  uint64_t buffer_usage;  // A buffer needs one of these flags for the access.
};

// In the order of QueueAccess::Kind. A QueueCommand has ALL_GRAPHICS for DRAW_INDIRECT, which comes
// before every shader stage.
constexpr VkPipelineStageFlags kComputeStage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransferStage = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr std::array<AccessScope, QueueAccess::kKinds> kAccessScopes{{
    {kComputeStage, kComputeStage, VK_ACCESS_SHADER_READ_BIT, UINT64_MAX},
    {kComputeStage, kComputeStage, VK_ACCESS_UNIFORM_READ_BIT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT},
    {kComputeStage | VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT, kComputeStage,
     VK_ACCESS_INDIRECT_COMMAND_READ_BIT, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT},
    {kTransferStage, kTransferStage, VK_ACCESS_TRANSFER_READ_BIT, VK_BUFFER_USAGE_TRANSFER_SRC_BIT},
    {kComputeStage, kComputeStage, VK_ACCESS_SHADER_WRITE_BIT, UINT64_MAX},
    {kTransferStage, kTransferStage, VK_ACCESS_TRANSFER_WRITE_BIT,
     VK_BUFFER_USAGE_TRANSFER_DST_BIT},
}};

bool places_overlap(const Place& a, const Place& b) {
  return a.memory == b.memory && a.range.begin < b.range.end && b.range.begin < a.range.end;
}

// Whether the two touch the same bytes for certain, so that the later one can stand for both.
bool repeats_access(const QueueAccess& earlier, const QueueAccess& later) {
  if (earlier.kind != later.kind || earlier.place.memory != later.place.memory ||
      earlier.place.range != later.place.range || !earlier.is_whole || !later.is_whole)
    return false;
  return earlier.binding == nullptr;
}

}  // namespace

std::vector<QueueAccess> queue_accesses(const Watched& dispatch, uint64_t batch) {
  std::vector<QueueAccess> all;
  const DispatchOutline& outline = *dispatch->outline;
  if (outline.grid)
    all.push_back({QueueAccess::kGridRead, *outline.grid, dispatch, nullptr, true, batch});
  for (const TracedBinding& binding : outline.bindings)
    if (binding.is_read)
      all.push_back({binding.is_uniform ? QueueAccess::kUniformRead : QueueAccess::kShaderRead,
                     binding.place, dispatch, &binding, true, batch});
  for (const TracedBinding& binding : outline.bindings)
    if (binding.is_written)
      all.push_back({QueueAccess::kShaderWrite, binding.place, dispatch, &binding, true, batch});
  return all;
}

std::vector<QueueAccess> queue_accesses(const QueueCommand& transfer, uint64_t batch) {
  std::vector<QueueAccess> all;
  const auto add = [&](const TransferAccess& access) {
    all.push_back({access.is_write ? QueueAccess::kTransferWrite : QueueAccess::kTransferRead,
                   access.place, nullptr, nullptr, access.is_whole, batch});
  };
  if (transfer.kind < QueueCommand::kCopy || transfer.kind > QueueCommand::kWrite) return all;
  if (transfer.from) add({*transfer.from, false, true});
  if (transfer.to) add({*transfer.to, true, true});
  std::ranges::for_each(transfer.accesses, add);
  return all;
}

void UnsynchronizedAccesses::Entry::note_read(const RangeSet& seen) {
  if (!access.is_write()) return;
  for (const size_t kind : {QueueAccess::kShaderWrite, QueueAccess::kTransferWrite})
    unprotected[kind] = unprotected[kind] - seen;
}

std::vector<Conflict> UnsynchronizedAccesses::add(const std::vector<QueueAccess>& accesses) {
  std::vector<Conflict> conflicts;
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry)
    for (const QueueAccess& later : accesses) {
      if (!places_overlap(entry->access.place, later.place)) continue;
      const RangeSet bytes = entry->unprotected[later.kind] & RangeSet(later.place.range);
      const bool has_waited = (entry->waiting_stages & kAccessScopes[later.kind].dst_stage) != 0;
      if (!bytes.empty())
        conflicts.push_back({entry->access, later, bytes,
                             has_waited ? Conflict::kOtherAccess : entry->between,
                             entry->is_long_ago});
    }
  for (Entry& entry : entries_)
    for (const QueueAccess& later : accesses)
      if (!later.is_write() && places_overlap(entry.access.place, later.place))
        entry.note_read(RangeSet(later.place.range) - entry.unprotected[later.kind]);
  for (const QueueAccess& access : accesses) add_entry(access);
  return conflicts;
}

void UnsynchronizedAccesses::add_entry(const QueueAccess& access) {
  std::erase_if(entries_, [&](const Entry& entry) {
    return !entry.is_long_ago && repeats_access(entry.access, access);
  });
  Entry entry{access};
  const uint64_t usage = access.binding != nullptr ? access.binding->usage : UINT64_MAX;
  for (size_t kind = access.is_write() ? 0 : QueueAccess::kShaderWrite; kind < QueueAccess::kKinds;
       ++kind) {
    const bool is_for_images = kind != QueueAccess::kUniformRead && kind != QueueAccess::kGridRead;
    if (usage == 0 ? is_for_images : (usage & kAccessScopes[kind].buffer_usage) != 0)
      entry.unprotected[kind] = RangeSet(access.place.range);
  }
  entries_.push_back(std::move(entry));
  if (entries_.size() > kMaxAccesses) merge_oldest();
}

void UnsynchronizedAccesses::merge_oldest() {
  constexpr size_t kMaxRanges = 1024;
  const auto end = entries_.begin() + kMaxAccesses / 2;
  std::vector<Entry> merged;
  for (auto old = entries_.begin(); old != end; ++old) {
    const auto alike = std::ranges::find_if(merged, [&](const Entry& one) {
      return one.access.kind == old->access.kind &&
             one.access.place.memory == old->access.place.memory;
    });
    if (alike == merged.end()) {
      Entry& first = merged.emplace_back(std::move(*old));
      first.access = {.kind = first.access.kind,
                      .place = {first.access.place.memory, {0, UINT64_MAX}},
                      .batch = first.access.batch};
      first.is_long_ago = true;
      continue;
    }
    alike->access.batch = old->access.batch;
    alike->waiting_stages &= old->waiting_stages;
    alike->available = alike->available | old->available;
    for (size_t kind = 0; kind < QueueAccess::kKinds; ++kind)
      alike->unprotected[kind] =
          (alike->unprotected[kind] | old->unprotected[kind]).coarsened(kMaxRanges);
  }
  entries_.insert(entries_.erase(entries_.begin(), end), merged.begin(), merged.end());
}

void UnsynchronizedAccesses::apply(const QueueCommand& command) {
  // A draw may be the read between two writes.
  if (command.kind == QueueCommand::kDraw)
    for (Entry& entry : entries_)
      if ((entry.waiting_stages & VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT) != 0)
        entry.note_read(entry.available);
  if (command.kind != QueueCommand::kBarrier && command.kind != QueueCommand::kSetEvent) return;
  for (Entry& entry : entries_) {
    const bool is_in_scope = (command.src_stages & (kAccessScopes[entry.access.kind].src_stages |
                                                    entry.waiting_stages)) != 0;
    if (command.kind == QueueCommand::kSetEvent) {
      if (is_in_scope) entry.events.insert(command.events.at(0));
      continue;
    }
    // A wait for an event is only for the work before the event was set.
    const bool is_early =
        !command.events.empty() && std::ranges::none_of(command.events, [&](uint64_t event) {
          return entry.events.contains(event);
        });
    entry.between = std::max(
        entry.between, is_early && is_in_scope ? Conflict::kEarlyEvent : Conflict::kOtherStages);
    if (is_in_scope && !is_early) apply_barrier(command, entry);
  }
  std::erase_if(entries_, [](const Entry& entry) {
    return std::ranges::all_of(entry.unprotected, &RangeSet::empty);
  });
}

// A read needs only to have finished. A write must also be made available, and then visible.
// Barriers form a chain if one waits for a stage that an earlier one holds back.
void UnsynchronizedAccesses::apply_barrier(const QueueCommand& barrier, Entry& entry) {
  const QueueAccess& access = entry.access;
  entry.waiting_stages |= barrier.dst_stages;
  RangeSet covered(access.place.range);
  if (barrier.to)
    covered = is_same_object(barrier.to->memory, access.place.memory)
                  ? covered & RangeSet(barrier.to->range)
                  : RangeSet();
  if (access.is_write() && (barrier.src_access & kAccessScopes[access.kind].access) != 0)
    entry.available = entry.available | covered;
  for (size_t kind = 0; kind < QueueAccess::kKinds; ++kind) {
    if ((barrier.dst_stages & kAccessScopes[kind].dst_stage) == 0) continue;
    if (!access.is_write())
      entry.unprotected[kind] = {};
    else if ((barrier.dst_access & kAccessScopes[kind].access) != 0)
      entry.unprotected[kind] = entry.unprotected[kind] - (entry.available & covered);
  }
}

void UnsynchronizedAccesses::finish(uint64_t batches) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.access.batch < batches; });
}

}  // namespace vkr
