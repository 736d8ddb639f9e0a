// Which queue a replay runs on. One dispatch can take half as long again on a GPU's graphics queue
// as on its compute queue, and two variants can change places.
#pragma once

#include "common/format/capture.h"
#include "replay/engine/options.h"
#include "replay/gpu/instance.h"

namespace vkr {

struct ChosenQueue {
  uint32_t family = 0;
  std::string note;  // If it is of another kind than the application's, unasked.
};

ChosenQueue choose_queue(const Capture& capture, const gpu::PhysicalDevice& device,
                         QueueChoice choice, bool wants_counters);

// "graphics" or "compute".
const char* queue_kind(bool graphics);

}  // namespace vkr
