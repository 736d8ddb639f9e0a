// `vkreplay find` needs a plan for every dispatch, and making one takes longer than most
// dispatches run. Applications repeat their dispatches, so the plans of simple ones are kept.
#pragma once

#include <mutex>
#include <unordered_map>

#include "layer/capture/plan.h"

namespace vkr::layer {

class PlanCache {
 public:
  // As plan_capture(). Only light plans are kept.
  std::shared_ptr<const CapturePlan> plan(Device& device, const Recording& recording,
                                          const Grid& grid, const OwnDispatch* replaced,
                                          bool is_light);

 private:
  std::mutex mutex_;
  // The key holds everything that the plan depends on.
  std::unordered_map<std::string, std::shared_ptr<const CapturePlan>> plans_;
};

}  // namespace vkr::layer
