// Collects the copies of the selected dispatches of a command buffer, once the GPU has run it.
#pragma once

#include <list>

#include "layer/capture/selection.h"
#include "layer/gpu/readback_thread.h"

namespace vkr::layer {

// Appends to `readbacks` one that writes the captures, and starts `thread`, which is to run it.
// Dispatches that cannot be captured are reported, and removed from `selected`. If none is left,
// nothing is appended. If `traced` is not null, the trace will say when the captures are written.
void start_collecting(Device& device, uint32_t family, std::vector<SelectedDispatch>& selected,
                      NanFilter& filter, ReadbackThread& thread, std::list<Readback>& readbacks,
                      TracedBatch* traced);

}  // namespace vkr::layer
