// Turns the selected dispatch, as it is submitted, into a capture on disk.
#pragma once

#include <list>

#include "layer/readback.h"
#include "layer/recording.h"

namespace vkr::layer {

// A submitted dispatch that is the occurrence asked for.
struct Selected {
  const Step* step = nullptr;
  uint64_t occurrence = 0;
  std::vector<std::string> labels;
  bool runs_again = false;  // Later in the same command buffer.
  bool in_device_group_batch = false;
};

// Counts the dispatches of a command buffer that is being submitted.
std::vector<Selected> count_and_select(Device& device, Queue& queue, Recording& recording);

// Adds the readback that writes the capture, or reports why there can be none and returns false.
bool start_capture(Device& device, uint32_t family, const Selected& selected,
                   std::list<Readback>& readbacks);

}  // namespace vkr::layer
