// The trace tells `vkreplay find` what an application submits and what it waits for. It has the
// memory that each dispatch binds but not its contents, so it costs little. It is no stored format.
#pragma once

#include <variant>

#include "common/format/watch.h"

namespace vkr {

// For each queue, how many of its batches have finished. A batch is one VkSubmitInfo.
using QueueProgress = std::map<uint64_t, uint64_t>;

inline bool has_finished(const QueueProgress& progress, uint64_t queue, uint64_t batch) {
  const auto known = progress.find(queue);
  return known != progress.end() && batch < known->second;
}

// Memory that a dispatch can reach through one descriptor. An image has one for each mip level.
struct TracedBinding {
  DescriptorNumber descriptor{};
  Place place;         // In an allocation, as in a QueuePosition.
  uint64_t usage = 0;  // That of a buffer, or 0 for an image.
  bool is_uniform = false;
  bool is_read = false;
  bool is_written = false;
  bool is_host_visible = false;
};

// What is known of a dispatch when it is recorded.
struct DispatchOutline {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t access_key = 0;
  std::vector<TracedBinding> bindings;
  std::optional<Place> grid;
  // False if it can reach other memory too, through addresses or descriptors that are written late.
  bool has_all_bindings = false;
  std::vector<uint64_t> objects;  // As in a ValidationMessage.
};

struct TracedDispatch {
  std::shared_ptr<const DispatchOutline> outline;
  // These two are as in a QueuePosition.
  uint64_t serial = 0;
  uint64_t key_occurrence = 0;
  bool is_selected = false;  // By the selector, --skip and --skip-first.
};

struct TracedBatch {
  uint64_t device = 0;
  uint64_t queue = 0;
  uint64_t number = 0;
  QueueProgress finished;          // What a wait of the host or for a semaphore has put before it.
  QueueProgress finished_on_host;  // What the host has waited for.
  std::vector<std::variant<QueueCommand, TracedDispatch>> commands;
  uint32_t collections = 0;  // So many Collected events will follow for it.
};

// The layer has written all the captures that it makes of one command buffer.
struct Collected {
  uint64_t queue = 0;
  uint64_t batch = 0;
  bool has_device_stopped = false;
};

// The host has changed bytes that dispatches bind as inputs, before it has waited for them.
struct HostWrite {
  uint64_t device = 0;
  uint64_t queue = 0;
  std::vector<uint64_t> serials;
  uint64_t memory = 0;
  RangeSet bytes;
};

// An allocation that only the device's commands can write.
struct DeviceOnlyMemory {
  uint64_t device = 0;
  Place place;
};

constexpr const char* kValidationLayerName = "VK_LAYER_KHRONOS_validation";

// It is sent for each device, under Watch::validates.
struct ValidationLayer {
  bool is_present = false;
};

struct ValidationMessage {
  std::string id;
  std::string text;
  // Numbers for what it is about: Vulkan objects, a shader's code, or one recorded dispatch.
  std::vector<uint64_t> objects;
};

using TraceEvent = std::variant<TracedBatch, Collected, HostWrite, DeviceOnlyMemory,
                                ValidationLayer, ValidationMessage>;

}  // namespace vkr
