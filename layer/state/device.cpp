#include "layer/state/device.h"

#include "common/os/process.h"
#include "layer/base/messages.h"

namespace vkr::layer {

void Device::fail(const char* cause) noexcept {
  if (failed.exchange(true)) return;
  try {
    report_failure(strf(
        "the layer has stopped working on this device, and the application continues: {}", cause));
  } catch (const std::exception&) {
    report_failure(cause);
  }
}

Queue& Device::queue(VkQueue queue_handle) {
  if (Queue* known = queues.find(queue_handle)) return *known;
  const std::lock_guard lock(new_queue_mutex);
  if (Queue* added_meanwhile = queues.find(queue_handle)) return *added_meanwhile;
  const auto record = std::make_shared<Queue>();
  record->id = queues.all().size();
  const std::lock_guard others_lock(other_queues_mutex);
  record->since_submission = unused_queue.since_submission;
  record->waits_seen = unused_queue.waits_seen;
  queues.add(queue_handle, record);
  return *record;
}

void Device::open_label(Labels& labels, std::shared_ptr<const Label> label) {
  // Some applications never close their labels, so the oldest is dropped beyond this many.
  constexpr size_t kMaxOpen = 64;
  if (labels.size() == kMaxOpen) {
    matching_queue_labels -= labels.front()->matches_name ? 1 : 0;
    labels.erase(labels.begin());
  }
  matching_queue_labels += label->matches_name ? 1 : 0;
  labels.push_back(std::move(label));
}

void Device::close_label(Labels& labels) {
  if (labels.empty()) return;
  matching_queue_labels -= labels.back()->matches_name ? 1 : 0;
  labels.pop_back();
}

uint64_t Device::identity() const {
  const uint64_t parts[] = {os::this_process_id(), created_at_ns};
  return hash_of(bytes_at(parts, sizeof parts)) >> 12;
}

}  // namespace vkr::layer
