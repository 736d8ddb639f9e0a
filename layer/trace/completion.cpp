#include "layer/trace/completion.h"

#include <algorithm>

namespace vkr::layer {
namespace {

void advance(QueueProgress& progress, const QueueProgress& other) {
  for (const auto& [queue, count] : other) progress[queue] = std::max(progress[queue], count);
}

}  // namespace

void Completion::submit(TracedBatch& batch, const std::vector<SemaphoreValue>& waits,
                        const std::vector<SemaphoreValue>& signals) {
  // A wait holds back the queue's later batches too.
  QueueProgress& waited = waited_by_queue_[batch.queue];
  advance(waited, on_host_);
  for (const SemaphoreValue& wait : waits) {
    advance(waited, before(wait));
    if (wait.value == 0) semaphores_.erase(wait.semaphore);
  }
  batch.number = submitted_[batch.queue]++;
  batch.finished = waited;
  batch.finished_on_host = on_host_;
  for (const SemaphoreValue& signal : signals) add_signal(signal, with_all_of(batch.queue));
}

QueueProgress Completion::with_all_of(uint64_t queue) {
  QueueProgress progress = waited_by_queue_[queue];
  progress[queue] = submitted_[queue];
  return progress;
}

void Completion::will_signal(uint64_t queue, uint64_t fence_or_event) {
  fences_and_events_[fence_or_event] = with_all_of(queue);
}

void Completion::add_signal(SemaphoreValue signal, const QueueProgress& after) {
  constexpr size_t kMaxSignals = 4096;
  Timeline& timeline = semaphores_[signal.semaphore];
  auto& signals = timeline.signals;
  // It is a binary semaphore, or a new one with the handle of an old one.
  if (signal.value <= (signals.empty() ? timeline.seen : signals.back().first)) timeline = {};
  const auto is_known_to_host = [&](const auto& entry) {
    return has_finished(on_host_, entry.first, entry.second - 1);
  };
  while (!signals.empty() && std::ranges::all_of(signals.front().second, is_known_to_host)) {
    timeline.seen = signals.front().first;
    signals.pop_front();
  }
  if (signals.size() == kMaxSignals) signals.pop_front();
  signals.emplace_back(signal.value, after);
}

QueueProgress Completion::before(SemaphoreValue wait) const {
  const auto known = semaphores_.find(wait.semaphore);
  if (known == semaphores_.end()) return submitted_;
  const auto& [seen, signals] = known->second;
  if (wait.value <= seen && (wait.value > 0 || signals.empty() || signals[0].first > 0))
    return on_host_;
  const auto signal =
      std::ranges::find_if(signals, [&](const auto& entry) { return entry.first >= wait.value; });
  return signal != signals.end() ? signal->second : submitted_;
}

void Completion::has_signalled(uint64_t fence_or_event) {
  const auto known = fences_and_events_.find(fence_or_event);
  advance(on_host_, known != fences_and_events_.end() ? known->second : submitted_);
}

void Completion::has_reached(SemaphoreValue waited_for) {
  if (waited_for.value > 0) advance(on_host_, before(waited_for));
}

void Completion::has_value(SemaphoreValue polled) {
  if (const auto known = semaphores_.find(polled.semaphore); known != semaphores_.end())
    for (const auto& [value, progress] : known->second.signals)
      if (value <= polled.value) advance(on_host_, progress);
}

void Completion::is_idle(std::optional<uint64_t> queue) {
  advance(on_host_, queue ? with_all_of(*queue) : submitted_);
}

}  // namespace vkr::layer
