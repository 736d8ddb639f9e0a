// Describes a dispatch for the trace, while it is being recorded.
#pragma once

#include "layer/capture/plan_cache.h"

namespace vkr::layer {

std::shared_ptr<const DispatchOutline> outline_dispatch(VkCommandBuffer cmd, Device& device,
                                                        const Recording& recording,
                                                        const Shape& shape, const Grid& grid,
                                                        PlanCache& plans);

}  // namespace vkr::layer
