#include "layer/trace/tracer.h"

#include "layer/base/messages.h"
#include "layer/base/settings.h"

namespace vkr::layer {

void Tracer::begin(TracedBatch& batch, const std::vector<SemaphoreValue>& waits,
                   const std::vector<SemaphoreValue>& signals) {
  const std::lock_guard lock(mutex_);
  completion_.submit(batch, waits, signals);
}

void Tracer::end(TracedBatch batch) {
  const std::lock_guard lock(mutex_);
  for (const auto& entry : batch.commands)
    if (const auto* command = std::get_if<QueueCommand>(&entry);
        command != nullptr && command->kind == QueueCommand::kSetEvent)
      completion_.will_signal(batch.queue, command->events.at(0));
  if (settings().watch->seeks_host_writes) host_writes_.submit(batch);
  report_event(std::move(batch));
}

void Tracer::add_fence(uint64_t queue, VkFence fence) {
  const std::lock_guard lock(mutex_);
  if (fence != VK_NULL_HANDLE) completion_.will_signal(queue, handle_number(fence));
}

void Tracer::host_has_waited(const std::function<void(Completion&)>& tell) {
  const std::lock_guard lock(mutex_);
  tell(completion_);
  for (const HostWrite& write : host_writes_.finish(completion_.on_host())) report_event(write);
}

void Tracer::host_signals(std::optional<SemaphoreValue> semaphore) {
  const std::lock_guard lock(mutex_);
  if (semaphore) completion_.host_signals(*semaphore);
  host_writes_.release_work();
}

void Tracer::map(uint64_t memory, const uint8_t* data, Range range) {
  const std::lock_guard lock(mutex_);
  host_writes_.map(memory, data, range);
}

void Tracer::unmap(uint64_t memory) {
  const std::lock_guard lock(mutex_);
  for (const HostWrite& write : host_writes_.unmap(memory)) report_event(write);
}

}  // namespace vkr::layer
