#pragma once

#include "common/vulkan/timestamps.h"
#include "replay/gpu/device.h"

namespace vkr::gpu {

// Times stretches of one submission on the GPU.
class Stopwatch {
 public:
  static constexpr uint32_t kMaxLaps = 2048;

  explicit Stopwatch(const Device& device);

  // Submits what `record` records, and returns the time of each lap() in it.
  std::vector<double> run(const Record& record);
  // What `work` records runs alone: put a barrier before the lap.
  void lap(VkCommandBuffer cmd, const Record& work);

 private:
  const Device& device_;
  Clock clock_;
  Owned<VkQueryPool> pool_;
  uint32_t laps_ = 0;
};

}  // namespace vkr::gpu
