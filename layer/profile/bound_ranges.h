// Lists the memory that a dispatch binds, for the profile log.
#pragma once

#include "layer/state/recording.h"

namespace vkr::layer {

// Appends to `out` a log::BoundRange for each buffer and image that the pipeline's shader uses.
void append_bound_ranges(Device& device, const ComputeState& state, Pipeline& pipeline, Bytes& out);

}  // namespace vkr::layer
