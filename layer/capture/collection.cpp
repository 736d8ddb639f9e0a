#include "layer/capture/collection.h"

#include <algorithm>

#include "common/os/deadline.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/capture/watch.h"
#include "layer/capture/write_capture.h"
#include "layer/gpu/barrier.h"

namespace vkr::layer {
namespace {

// Reports the dispatches that were not captured. Those of a search are summed up by shape and
// reason.
class Refusals {
 public:
  Refusals() = default;
  Refusals(const Refusals&) = delete;
  Refusals& operator=(const Refusals&) = delete;
  ~Refusals() {
    for (const auto& [which, count] : unexamined_) {
      const auto& [pipeline, groups] = which.first->key;
      report_unexamined({pipeline.name, pipeline.shader, groups, count}, which.second);
    }
  }

  void add(const SelectedDispatch& selected, const std::string& reason) {
    if (!selected.is_wanted) return;
    if (settings().watches()) {
      ++unexamined_[{selected.shape, reason}];
      return;
    }
    const ShapeKey& key = selected.shape->key;
    const std::string& name = key.pipeline.name.empty() ? key.pipeline.shader : key.pipeline.name;
    report_failure(strf("cannot capture {} ({} groups): {}", name.empty() ? "a dispatch" : name,
                        groups_text(key.groups), reason));
  }

 private:
  std::map<std::pair<const Shape*, std::string>, uint64_t> unexamined_;
};

// A selected dispatch, from its submission until its copies are read.
struct PendingCapture {
  SelectedDispatch selected;
  Resolution late_descriptors;
  // If the command buffer can be submitted again while it is pending, that would overwrite the
  // copies before they are read. They are therefore copied once more, into staging memory that
  // only one readback uses.
  std::optional<Staging> saved;
  // An application that destroys a resource too early must not crash in the layer's copies.
  std::vector<std::shared_ptr<KeepAlive>> retained;

  bool is_light() const { return selected.copies->plan().snapshot.is_light(); }
  bool was_copied(Snapshot::Moment moment) const {
    return selected.copies->plan().snapshot.was_taken(selected.copies->staging(), moment);
  }
};

PendingCapture prepare_capture(Device& device, const SelectedDispatch& selected) {
  if (!selected.copies && settings().watches())
    throw Error::could_not("its label was opened only after it was recorded");
  if (!selected.copies)
    throw Error::could_not(
        "the layer recorded no copies for it, because it could not be foreseen during recording "
        "that it would be {} (command buffers were submitted in another order, or the "
        "label was opened later). Select it more narrowly with --shader and --groups, or raise "
        "VKREPLAY_STAGING_MB",
        settings().count > 1 ? "in the sequence" : strf("occurrence {}", selected.occurrence));
  PendingCapture pending{selected, selected.copies->late_descriptors()};
  if (selected.in_device_group_batch)
    throw Error::could_not("it is submitted with VkDeviceGroupSubmitInfo, which is not supported");
  if (selected.inherits_condition)
    throw Error::could_not("it uses conditional rendering, which is not supported");
  if (selected.runs_again)
    throw Error::could_not(
        "its secondary command buffer is executed again in the same primary command buffer, "
        "which is not supported; select the last of those occurrences");
  if (selected.copies->repeats())
    pending.saved.emplace(device, selected.copies->plan().snapshot.slot_sizes());
  selected.copies->is_read = !pending.saved;
  const std::lock_guard lock(device.resource_mutex);
  pending.retained = selected.copies->plan().snapshot.retain_all();
  return pending;
}

void record_saving(const Device& device, VkCommandBuffer cmd, const Staging& from,
                   const Staging& to) {
  record_full_barrier(device, cmd);
  for (size_t i = 0; i < from.slots().size(); ++i) {
    const Staging::Slot& source = from.slots()[i];
    const VkBufferCopy copy{source.offset, to.slots()[i].offset, source.bytes.size()};
    device.next.CmdCopyBuffer(cmd, source.buffer, to.slots()[i].buffer, 1, &copy);
  }
}

// Returns true if a search has no further interest in the dispatch.
bool collect_capture(Device& device, PendingCapture& pending, Readback::Outcome outcome) {
  SelectedDispatch& selected = pending.selected;
  const CapturePlan& plan = selected.copies->plan();
  const bool stopped = outcome == Readback::kDeviceLost || outcome == Readback::kStuck;
  const Staging& staging = pending.saved && !stopped ? *pending.saved : selected.copies->staging();
  try {
    staging.invalidate();
  } catch (const Error&) {
    if (!stopped) throw;
  }
  if (stopped && pending.is_light())
    throw Error::could_not("the device stopped before its output was examined");
  if (stopped && !pending.was_copied(Snapshot::kBefore))
    throw Error::could_not("the device {} before it ran{}",
                           outcome == Readback::kStuck ? "stopped answering" : "was lost",
                           outcome == Readback::kStuck ? "" : " (VK_ERROR_DEVICE_LOST)");
  if (outcome == Readback::kRanNothing && settings().watches())
    throw Error::could_not("the driver runs nothing");
  if (staging.is_filtered() && !NanFilter::has_passed_on(staging)) return true;
  AssembledCapture assembly = assemble(device, plan, std::move(pending.late_descriptors), staging);
  assembly.capture.ran = outcome != Readback::kRanNothing;
  assembly.capture.lost_device = stopped && !pending.was_copied(Snapshot::kAfter);
  if (assembly.capture.lost_device && outcome == Readback::kStuck)
    assembly.capture.notes.emplace_back(kStuckNote);
  if (settings().watches() && !assembly.capture.lost_device) {
    const WatchVerdict verdict =
        judge_watched(assembly, *selected.copies, *selected.shape, *selected.position);
    if (verdict == WatchVerdict::kClean) return true;
    if (verdict == WatchVerdict::kPastLimit) throw Error(kCouldNot, kPastWatchLimit);
    wait_for_examination();
  }
  write_capture(device, plan, std::move(assembly), selected);
  return false;
}

// When a command buffer's copies were last collected.
std::atomic<uint64_t> last_collection_ns = 0;

// Tells when one dispatch has been running for longer than the limit. Light copies do not show
// which one runs, so there the limit is for the time in which no command buffer has finished.
class StuckDetector {
 public:
  explicit StuckDetector(std::shared_ptr<std::vector<PendingCapture>> all)
      : all_(std::move(all)), has_light_(std::ranges::any_of(*all_, &PendingCapture::is_light)) {}

  bool operator()() {
    if (!pause_.passed()) return false;
    pause_ = Deadline(kPauseS);
    const auto running = std::ranges::find_if(*all_, [](const PendingCapture& pending) {
      if (pending.is_light()) return false;
      pending.selected.copies->staging().invalidate();
      return pending.was_copied(Snapshot::kBefore) && !pending.was_copied(Snapshot::kAfter);
    });
    const State now{running != all_->end() ? &*running : nullptr, last_collection_ns};
    if (std::exchange(state_, now) != now) limit_ = Deadline(settings().watch->hang_s);
    return (now.first != nullptr || has_light_) && limit_.passed();
  }

 private:
  static constexpr double kPauseS = 0.1;
  using State = std::pair<const PendingCapture*, uint64_t>;

  std::shared_ptr<std::vector<PendingCapture>> all_;
  bool has_light_;
  State state_{nullptr, UINT64_MAX};
  Deadline pause_{kPauseS};
  Deadline limit_;
};

}  // namespace

void start_collecting(Device& device, uint32_t family, std::vector<SelectedDispatch>& selected,
                      NanFilter& filter, ReadbackThread& thread, std::list<Readback>& readbacks,
                      TracedBatch* traced) {
  const auto all = std::make_shared<std::vector<PendingCapture>>();
  all->reserve(selected.size());
  Refusals refusals;
  std::erase_if(selected, [&](const SelectedDispatch& one) {
    try {
      all->push_back(prepare_capture(device, one));
      return false;
    } catch (const Error& error) {
      refusals.add(one, error.what());
      return true;
    }
  });
  if (all->empty()) return;
  std::optional<Collected> collected;
  if (traced != nullptr) {
    collected = {traced->queue, traced->number};
    ++traced->collections;
  }
  const auto on_done = [&device, all, collected](Readback::Outcome outcome) {
    Refusals failed;
    uint64_t clean = 0;
    for (PendingCapture& pending : *all) {
      try {
        clean += collect_capture(device, pending, outcome) && pending.selected.is_wanted ? 1 : 0;
      } catch (const std::exception& error) {
        failed.add(pending.selected, error.what());
      }
      if (outcome == Readback::kRan) pending.selected.copies->release();
    }
    if (outcome != Readback::kStuck)
      for (PendingCapture& pending : *all)
        for (std::shared_ptr<KeepAlive>& one : pending.retained) one.reset();
    if (clean > 0) report_examined(clean);
    last_collection_ns = host_time_ns();
    if (collected)
      report_event(Collected{collected->queue, collected->batch, outcome >= Readback::kDeviceLost});
  };
  const auto on_failure = [all, collected](const std::string& reason) {
    Refusals failed;
    for (const PendingCapture& pending : *all) failed.add(pending.selected, reason);
    if (collected) report_event(*collected);
  };
  const auto record = [&](VkCommandBuffer cmd) {
    std::vector<NanFilter::Job> jobs;
    for (const PendingCapture& pending : *all) {
      const DispatchCopies& copies = *pending.selected.copies;
      if (pending.saved) record_saving(device, cmd, copies.staging(), *pending.saved);
      if (copies.staging().is_filtered())
        jobs.push_back(
            {copies.plan(), copies.staging(),
             seeks_only_changes(*pending.selected.shape, !copies.plan().fixed.missing.empty())});
    }
    filter.record(cmd, jobs);
  };
  try {
    thread.start();
    Readback& readback = readbacks.emplace_back(device, family, record, on_done, on_failure);
    if (settings().watches() && settings().watch->seeks_hangs)
      readback.is_stuck = StuckDetector(all);
  } catch (const Error& error) {
    on_failure(error.what());
    selected.clear();
  }
}

}  // namespace vkr::layer
