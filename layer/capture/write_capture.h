// Turns the copies of a dispatch into a capture on disk.
#pragma once

#include <list>

#include "layer/capture/assembly.h"
#include "layer/capture/selection.h"
#include "layer/gpu/readback_thread.h"

namespace vkr::layer {

// Throws if something else wrote the dispatch's inputs while it ran.
void write_capture(const Device& device, const CapturePlan& plan, AssembledCapture assembly,
                   const SelectedDispatch& selected);

}  // namespace vkr::layer
