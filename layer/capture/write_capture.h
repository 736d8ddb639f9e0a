// Turns a selected dispatch into a capture on disk, once the GPU has run it.
#pragma once

#include <list>

#include "layer/capture/selection.h"
#include "layer/gpu/readback_thread.h"

namespace vkr::layer {

// Appends to `readbacks` one that writes the capture, and starts `thread`, which is to run it. If
// the dispatch cannot be captured, reports the reason and returns false.
bool start_capture(Device& device, uint32_t family, const SelectedDispatch& selected,
                   ReadbackThread& thread, std::list<Readback>& readbacks);

}  // namespace vkr::layer
