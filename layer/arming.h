// Occurrences count at submission, but copies must be recorded before that. So a probe goes round
// each dispatch that may turn out to be the selected one, within a budget of memory.
#pragma once

#include <memory>

#include "layer/probe.h"

namespace vkr::layer {

// For the dispatch that is about to be recorded; null if it needs none.
std::shared_ptr<Probe> arm(Device& device, Recording& recording, Shape& shape, const Grid& grid);

}  // namespace vkr::layer
