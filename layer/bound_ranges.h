#pragma once

#include "layer/recording.h"

namespace vkr::layer {

// Adds a log::BoundRange for each buffer and image that the pipeline's shader uses.
void append_bound_ranges(Device& device, const ComputeState& state, Pipeline& pipeline, Bytes& out);

}  // namespace vkr::layer
