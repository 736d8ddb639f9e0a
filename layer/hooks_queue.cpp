// Submitting work, and the calls from which an application learns that it is done.
#include <algorithm>

#include "layer/capturing.h"
#include "layer/device.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// The two forms of a batch, made to look alike.
std::span<const VkCommandBuffer> entries_of(const VkSubmitInfo& batch) {
  return {batch.pCommandBuffers, batch.commandBufferCount};
}
std::span<const VkCommandBufferSubmitInfo> entries_of(const VkSubmitInfo2& batch) {
  return {batch.pCommandBufferInfos, batch.commandBufferInfoCount};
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

// A submission with our readbacks added. Most have none, and then nothing is copied.
template <typename Batch>
class Submission {
 public:
  using Entry = typename decltype(entries_of(Batch()))::value_type;

  explicit Submission(std::span<const Batch> batches) : given_(batches) {}

  void inspect(Device& device, Queue& queue) {
    for (size_t index = 0; index < given_.size(); ++index) {
      const std::span<const Entry> entries = entries_of(given_[index]);
      std::vector<std::pair<size_t, VkCommandBuffer>> additions;
      for (size_t at = 0; at < entries.size(); ++at) {
        Recording& recording = device.recording(cmd_of(entries[at]));
        for (Selected& selected : count_and_select(device, queue, recording)) {
          selected.in_device_group_batch = has_device_masks(given_[index]);
          if (start_capture(device, recording.family(), selected, readbacks))
            additions.emplace_back(place_after(device, entries, at, *selected.step),
                                   readbacks.back().cmd());
        }
        std::list<Readback> saves;
        device.profiler.board(flight, recording, queue,
                              has_device_masks(given_[index]) ? nullptr : &saves);
        for (const Readback& save : saves) additions.emplace_back(at, save.cmd());
        readbacks.splice(readbacks.end(), saves);
      }
      if (!additions.empty()) add(index, additions);
    }
  }

  const Batch* batches() const { return changed_.empty() ? given_.data() : changed_.data(); }

  std::list<Readback> readbacks;
  Flight flight;

 private:
  // That struct has a mask for each command buffer, and we cannot lengthen it.
  static bool has_device_masks(const Batch& batch) {
    return find_in_chain<void>(batch.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) != nullptr;
  }

  // As late as possible, since nothing may come between a suspended render pass and its resumption;
  // but before the probe runs again.
  static size_t place_after(Device& device, std::span<const Entry> entries, size_t at,
                            const Step& step) {
    for (++at; at < entries.size(); ++at) {
      const std::vector<Step>& steps = device.recording(cmd_of(entries[at])).steps();
      if (std::ranges::find(steps, step.probe, &Step::probe) != steps.end()) break;
    }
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

template <typename Batch, typename Submit>
VkResult submit(Device& device, VkQueue queue, std::span<const Batch> batches, VkFence fence,
                Submit next) {
  Submission<Batch> submission(batches);
  device.guarded([&] { submission.inspect(device, device.queue(queue)); });
  // Our fence goes first, so that the times are there when the application's says that work is
  // done.
  VkFence ours = submission.flight.fence.get();
  VkResult result =
      next(queue, batches.size(), submission.batches(), ours != VK_NULL_HANDLE ? ours : fence);
  if (ours != VK_NULL_HANDLE && result == VK_SUCCESS) {
    if (fence != VK_NULL_HANDLE) result = next(queue, 0, nullptr, fence);
    device.profiler.launch(submission.flight);
  }
  if (submission.readbacks.empty()) return result;
  for (Readback& readback : submission.readbacks) readback.submitted(queue, result);
  device.readbacks.add(submission.readbacks);
  if (result != VK_SUCCESS) device.readbacks.catch_up();
  return result;
}

VkResult caught_up(Device& device, VkResult result) {
  if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST) device.readbacks.catch_up();
  if (result == VK_SUCCESS && settings().profiles())
    device.guarded([&] { device.profiler.collect(); });
  return result;
}

}  // namespace

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  Device& device = device_of(queue);
  return submit(device, queue, std::span(batches, count), fence, device.next.QueueSubmit);
}

VkResult QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2* batches, VkFence fence) {
  Device& device = device_of(queue);
  return submit(device, queue, std::span(batches, count), fence, device.next.QueueSubmit2);
}

VkResult QueueWaitIdle(VkQueue queue) {
  Device& device = device_of(queue);
  return caught_up(device, device.next.QueueWaitIdle(queue));
}

VkResult DeviceWaitIdle(VkDevice handle) {
  Device& device = device_of(handle);
  return caught_up(device, device.next.DeviceWaitIdle(handle));
}

VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence* fences, VkBool32 all,
                       uint64_t timeout) {
  Device& device = device_of(handle);
  return caught_up(device, device.next.WaitForFences(handle, count, fences, all, timeout));
}

VkResult GetFenceStatus(VkDevice handle, VkFence fence) {
  Device& device = device_of(handle);
  return caught_up(device, device.next.GetFenceStatus(handle, fence));
}

VkResult WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  Device& device = device_of(handle);
  return caught_up(device, device.next.WaitSemaphores(handle, info, timeout));
}

VkResult GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, uint64_t* value) {
  Device& device = device_of(handle);
  return caught_up(device, device.next.GetSemaphoreCounterValue(handle, semaphore, value));
}

}  // namespace vkr::layer
