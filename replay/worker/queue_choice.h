// Chooses the queue family for a replay. The choice matters: a dispatch can take 50% longer on a
// GPU's graphics queue than on its compute queue, and the faster of two variants can become the
// slower.
#pragma once

#include "common/format/capture.h"
#include "replay/gpu/instance.h"
#include "replay/worker/options.h"

namespace vkr {

struct ChosenQueue {
  uint32_t family = 0;
  // A note for the user, if the queue is of another kind than the application's although the user
  // did not ask for that.
  std::string note;
};

ChosenQueue choose_queue(const Capture& capture, const gpu::PhysicalDevice& device,
                         QueueChoice choice, bool wants_counters);

inline QueueKind queue_kind(bool graphics) {
  return graphics ? QueueKind::kGraphics : QueueKind::kCompute;
}

}  // namespace vkr
