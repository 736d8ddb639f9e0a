// What `vkreplay find` has told the layer of how far dispatches reach into their buffers.
#pragma once

#include "common/format/watch.h"

namespace vkr::layer {

// Returns BindingLimits::sizes_bytes, which is empty if nothing is known.
std::map<DescriptorNumber, uint64_t> binding_limits(uint64_t access_key);
// Says that the program has been asked for limits.
void expect_binding_limits();
// Takes those that the program has written since the last call.
void read_binding_limits();
// It grows whenever new limits are known.
uint64_t binding_limits_version();

}  // namespace vkr::layer
