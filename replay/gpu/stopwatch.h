// Measures GPU time with timestamp queries.
#pragma once

#include "common/vulkan/timestamps.h"
#include "replay/gpu/device.h"

namespace vkr::gpu {

// Times sections of one submission. Each section is called a lap, and lies between two timestamps.
class Stopwatch {
 public:
  static constexpr uint32_t kMaxLaps = 2048;

  explicit Stopwatch(const Device& device);

  // Submits the commands that `record` records. Returns the time in nanoseconds of each lap() among
  // them.
  std::vector<double> run(const Record& record);
  // Records `work` between two timestamps. The caller must record a barrier before the lap, so that
  // earlier commands do not overlap with the work.
  void lap(VkCommandBuffer cmd, const Record& work);

 private:
  const Device& device_;
  Clock clock_;
  Owned<VkQueryPool> pool_;
  uint32_t laps_ = 0;
};

}  // namespace vkr::gpu
