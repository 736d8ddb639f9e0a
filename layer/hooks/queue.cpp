// Hooks for queue submission.
#include <algorithm>
#include <cstdlib>

#include "common/os/process.h"
#include "common/os/system.h"
#include "layer/base/settings.h"
#include "layer/capture/binding_limits.h"
#include "layer/capture/collection.h"
#include "layer/hooks/hooks.h"
#include "layer/state/queue_commands.h"

namespace vkr::layer {
namespace {

// These overloads let one template handle both VkSubmitInfo and VkSubmitInfo2.
std::span<const VkCommandBuffer> entries_of(const VkSubmitInfo& batch) {
  return {batch.pCommandBuffers, batch.commandBufferCount};
}
std::span<const VkCommandBufferSubmitInfo> entries_of(const VkSubmitInfo2& batch) {
  return {batch.pCommandBufferInfos, batch.commandBufferInfoCount};
}
bool has_waits(const VkSubmitInfo& batch) { return batch.waitSemaphoreCount > 0; }
bool has_waits(const VkSubmitInfo2& batch) { return batch.waitSemaphoreInfoCount > 0; }
// These two return the batch's waits and its signals.
std::array<std::vector<SemaphoreValue>, 2> semaphores_of(const VkSubmitInfo& batch) {
  VkTimelineSemaphoreSubmitInfo values{};
  if (const auto* given = find_in_chain<VkTimelineSemaphoreSubmitInfo>(
          batch.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO))
    values = *given;
  std::array<std::vector<SemaphoreValue>, 2> both;
  for (uint32_t i = 0; i < batch.waitSemaphoreCount; ++i)
    both[0].push_back({handle_number(batch.pWaitSemaphores[i]),
                       i < values.waitSemaphoreValueCount ? values.pWaitSemaphoreValues[i] : 0});
  for (uint32_t i = 0; i < batch.signalSemaphoreCount; ++i)
    both[1].push_back(
        {handle_number(batch.pSignalSemaphores[i]),
         i < values.signalSemaphoreValueCount ? values.pSignalSemaphoreValues[i] : 0});
  return both;
}
std::array<std::vector<SemaphoreValue>, 2> semaphores_of(const VkSubmitInfo2& batch) {
  std::array<std::vector<SemaphoreValue>, 2> both;
  for (const auto& wait : std::span(batch.pWaitSemaphoreInfos, batch.waitSemaphoreInfoCount))
    both[0].push_back({handle_number(wait.semaphore), wait.value});
  for (const auto& signal : std::span(batch.pSignalSemaphoreInfos, batch.signalSemaphoreInfoCount))
    both[1].push_back({handle_number(signal.semaphore), signal.value});
  return both;
}
VkCommandBuffer cmd_of(VkCommandBuffer entry) { return entry; }
VkCommandBuffer cmd_of(const VkCommandBufferSubmitInfo& entry) { return entry.commandBuffer; }
VkCommandBuffer entry_for(const VkSubmitInfo&, VkCommandBuffer cmd) { return cmd; }
VkCommandBufferSubmitInfo entry_for(const VkSubmitInfo2&, VkCommandBuffer cmd) {
  return {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, cmd};
}
void set_entries(VkSubmitInfo& batch, const std::vector<VkCommandBuffer>& entries) {
  batch.pCommandBuffers = entries.data();
  batch.commandBufferCount = entries.size();
}
void set_entries(VkSubmitInfo2& batch, const std::vector<VkCommandBufferSubmitInfo>& entries) {
  batch.pCommandBufferInfos = entries.data();
  batch.commandBufferInfoCount = entries.size();
}

// The batches of a submission, with the layer's readback command buffers inserted. Most submissions
// need none, and the application's batches are then passed on without being copied.
template <typename Batch>
class Submission {
 public:
  using Entry = typename decltype(entries_of(Batch()))::value_type;

  explicit Submission(std::span<const Batch> batches) : given_(batches) {}

  void inspect(HookedDevice& device, Queue& queue) {
    for (size_t index = 0; index < given_.size(); ++index) {
      const std::span<const Entry> entries = entries_of(given_[index]);
      std::vector<std::pair<size_t, VkCommandBuffer>> additions;
      if (settings().notes_commands) note_submission(device, queue, has_waits(given_[index]));
      TracedBatch batch;
      TracedBatch* traced = settings().traces() ? &batch : nullptr;
      if (traced != nullptr) {
        const auto [waits, signals] = semaphores_of(given_[index]);
        batch = {device.identity(), device.identity(queue)};
        device.tracer.begin(batch, waits, signals);
      }
      for (size_t at = 0; at < entries.size(); ++at) {
        HookedCommandBuffer& buffer = device.command_buffer(cmd_of(entries[at]));
        const Recording& recording = buffer.recording;
        // Its last run has finished, and the next one overwrites the copies that it made.
        if (buffer.candidates.has_copies_that_are_read()) device.readbacks.wait_for_callbacks();
        std::vector<SelectedDispatch> selected =
            count_and_select(device, queue, recording, buffer.candidates, traced);
        for (SelectedDispatch& one : selected)
          one.in_device_group_batch = has_device_masks(given_[index]);
        if (!selected.empty())
          start_collecting(device, recording.family(), selected, device.nan_filter,
                           device.readbacks, readbacks, traced);
        if (!selected.empty())
          additions.emplace_back(place_after(device, entries, at, selected),
                                 readbacks.back().cmd());
        std::list<Readback> saves;
        device.profiler.add_command_buffer(profiled, buffer.timing, recording.family(), queue,
                                           has_device_masks(given_[index]) ? nullptr : &saves);
        for (const Readback& save : saves) additions.emplace_back(at, save.cmd());
        readbacks.splice(readbacks.end(), saves);
      }
      if (traced != nullptr) device.tracer.end(std::move(batch));
      if (!additions.empty()) add(index, additions);
    }
  }

  const Batch* batches() const { return changed_.empty() ? given_.data() : changed_.data(); }

  std::list<Readback> readbacks;
  ProfiledSubmission profiled;

 private:
  // VkDeviceGroupSubmitInfo has a device mask for each command buffer. The layer cannot extend that
  // array, so it cannot add a command buffer to such a batch.
  static bool has_device_masks(const Batch& batch) {
    return find_in_chain<void>(batch.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) != nullptr;
  }

  // Returns the index at which to insert the readback of the copies that the command buffer at
  // index `at` makes. This is as late as possible, because nothing may come between a suspended
  // render pass and its resumption. It is still before any command buffer that makes the same
  // copies again.
  static size_t place_after(HookedDevice& device, std::span<const Entry> entries, size_t at,
                            const std::vector<SelectedDispatch>& selected) {
    for (++at; at < entries.size(); ++at)
      for (const SelectedDispatch& one : selected)
        if (device.command_buffer(cmd_of(entries[at])).candidates.contains(*one.copies)) return at;
    return at;
  }

  void add(size_t index, std::vector<std::pair<size_t, VkCommandBuffer>>& additions) {
    const std::span<const Entry> given = entries_of(given_[index]);
    std::vector<Entry>& entries = entries_.emplace_back(given.begin(), given.end());
    std::ranges::stable_sort(additions, {}, [](const auto& addition) { return addition.first; });
    size_t added = 0;
    for (const auto& [at, cmd] : additions)
      entries.insert(entries.begin() + at + added++, entry_for(given_[index], cmd));
    if (changed_.empty()) changed_.assign(given_.begin(), given_.end());
    set_entries(changed_[index], entries);
  }

  std::span<const Batch> given_;
  std::vector<Batch> changed_;
  std::list<std::vector<Entry>> entries_;
};

// Makes sure that pending captures and times are written at exit, even if the application never
// destroys its devices. Exit handlers run in the reverse order of their registration. This one is
// registered late, at a submission, so that it runs before those of the driver and other layers.
void finish_devices_at_exit() {
  static std::atomic<os::ProcessId> process = 0;
  if (process.exchange(os::this_process_id()) != 0) return;
  os::at_application_exit([] {
    // A forked child inherits the exit handlers, but not the threads that this one would wait for.
    if (process != os::this_process_id()) return;
    for (const auto& device : devices().all()) {
      device->readbacks.finish();
      device->guarded([&] { device->profiler.finish(); });
    }
  });
}

template <typename Batch>
WorkHash work_of(HookedDevice& device, std::span<const Batch> batches) {
  WorkHash work;
  for (const Batch& batch : batches)
    for (const auto& entry : entries_of(batch)) work.add(device.command_buffer(cmd_of(entry)).work);
  return work;
}

template <typename Batch, typename Submit>
VkResult submit(HookedDevice& device, VkQueue queue, std::span<const Batch> batches, VkFence fence,
                Submit next) {
  if (settings().logs_submissions()) {
    device.guarded([&] { log_submission(work_of(device, batches)); });
    return next(queue, batches.size(), batches.data(), fence);
  }
  Submission<Batch> submission(batches);
  std::unique_lock<std::mutex> lock;
  device.guarded([&] {
    Queue& record = device.queue(queue);
    lock = std::unique_lock(record.mutex);
    submission.inspect(device, record);
    if (settings().traces()) device.tracer.add_fence(device.identity(record), fence);
    read_binding_limits();
  });
  // When profiling, the batches signal the layer's fence, and an empty submission after them
  // signals the application's. The timestamps are then readable by the time that the application
  // sees its fence.
  VkFence ours = submission.profiled.fence.get();
  VkResult result =
      next(queue, batches.size(), submission.batches(), ours != VK_NULL_HANDLE ? ours : fence);
  if (ours != VK_NULL_HANDLE && result == VK_SUCCESS) {
    if (fence != VK_NULL_HANDLE) result = next(queue, 0, nullptr, fence);
    finish_devices_at_exit();
    device.profiler.submitted(submission.profiled);
  }
  if (submission.readbacks.empty()) return result;
  finish_devices_at_exit();
  for (Readback& readback : submission.readbacks) readback.submitted(queue, result);
  device.readbacks.add(submission.readbacks);
  if (result != VK_SUCCESS) device.readbacks.wait_for_callbacks();
  return result;
}

}  // namespace

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  HookedDevice& device = device_of(queue);
  return submit(device, queue, std::span(batches, count), fence, device.next.QueueSubmit);
}

VkResult QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2* batches, VkFence fence) {
  HookedDevice& device = device_of(queue);
  return submit(device, queue, std::span(batches, count), fence, device.next.QueueSubmit2);
}

// A sparse binding may wait for a semaphore that is signalled only after the fence of another
// thread's submission. It must therefore not come between that submission and its fence.
VkResult QueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo* binds,
                         VkFence fence) {
  HookedDevice& device = device_of(queue);
  std::unique_lock<std::mutex> lock;
  device.guarded([&] { lock = std::unique_lock(device.queue(queue).mutex); });
  return device.next.QueueBindSparse(queue, count, binds, fence);
}

}  // namespace vkr::layer
