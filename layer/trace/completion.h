// Follows fences, semaphores and events, to tell which batches a wait has been for. Where it cannot
// tell, a wait counts as one for everything that has been submitted. It is not thread-safe.
#pragma once

#include <deque>
#include <unordered_map>

#include "common/format/trace.h"

namespace vkr::layer {

// A semaphore's handle and a value. That of a binary semaphore is usually 0.
struct SemaphoreValue {
  uint64_t semaphore = 0;
  uint64_t value = 0;
};

class Completion {
 public:
  // Sets the batch's `number`, `finished` and `finished_on_host`.
  void submit(TracedBatch& batch, const std::vector<SemaphoreValue>& waits,
              const std::vector<SemaphoreValue>& signals);
  // The fence or the event shows that all which the queue has been given so far has finished.
  void will_signal(uint64_t queue, uint64_t fence_or_event);
  void host_signals(SemaphoreValue signal) { add_signal(signal, on_host_); }

  // The host has seen these.
  void has_signalled(uint64_t fence_or_event);
  void has_reached(SemaphoreValue waited_for);
  void has_value(SemaphoreValue polled);
  void is_idle(std::optional<uint64_t> queue);

  const QueueProgress& on_host() const { return on_host_; }

 private:
  struct Timeline {
    uint64_t seen = 0;  // The signals up to this value tell the host nothing new.
    std::deque<std::pair<uint64_t, QueueProgress>> signals;  // In ascending order.
  };

  void add_signal(SemaphoreValue signal, const QueueProgress& after);
  QueueProgress before(SemaphoreValue wait) const;
  QueueProgress with_all_of(uint64_t queue);

  QueueProgress submitted_;
  QueueProgress on_host_;
  std::map<uint64_t, QueueProgress> waited_by_queue_;
  std::unordered_map<uint64_t, QueueProgress> fences_and_events_;
  std::unordered_map<uint64_t, Timeline> semaphores_;
};

}  // namespace vkr::layer
