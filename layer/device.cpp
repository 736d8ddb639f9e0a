#include "layer/device.h"

#include <unistd.h>

#include <cstdlib>

#include "layer/messages.h"

namespace vkr::layer {

void Device::fail(const char* cause) noexcept {
  if (failed.exchange(true)) return;
  try {
    report_failure(strf("the layer stops its work, and the application runs on: {}", cause));
  } catch (const std::exception&) {
    report_failure(cause);
  }
}

Queue& Device::queue(VkQueue queue_handle) {
  if (queues.find(queue_handle) == nullptr)
    queues.add(queue_handle,
               std::make_shared<Queue>(Queue{static_cast<uint32_t>(queues.all().size())}));
  return *queues.find(queue_handle);
}

// Registered late, so that it runs before the exit handlers of the driver and the layers below.
void Device::finish_at_exit() {
  static std::atomic<pid_t> process = 0;
  if (process.exchange(getpid()) != 0) return;
  std::atexit([] {
    // A forked child runs the handlers too, and has none of our threads.
    if (process != getpid()) return;
    for (const auto& device : devices().all()) {
      device->readbacks.finish();
      device->guarded([&] { device->profiler.finish(); });
    }
  });
}

void Device::open_label(Labels& labels, std::shared_ptr<const Label> label) {
  // Some applications never close theirs.
  constexpr size_t kMaxOpen = 64;
  if (labels.size() == kMaxOpen) {
    fitting_queue_labels -= labels.front()->fits ? 1 : 0;
    labels.erase(labels.begin());
  }
  fitting_queue_labels += label->fits ? 1 : 0;
  labels.push_back(std::move(label));
}

void Device::close_label(Labels& labels) {
  if (labels.empty()) return;
  fitting_queue_labels -= labels.back()->fits ? 1 : 0;
  labels.pop_back();
}

HandleMap<void*, Instance>& instances() {
  static auto* const value = new HandleMap<void*, Instance>();
  return *value;
}

}  // namespace vkr::layer
