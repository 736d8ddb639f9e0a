// Hardware counters, through VK_KHR_performance_query.
#pragma once

#include "replay/gpu/device.h"

namespace vkr::gpu {

constexpr const char* kCountersFeature =
    "VkPhysicalDevicePerformanceQueryFeaturesKHR.performanceCounterQueryPools";

struct CounterValue {
  std::string name;
  VkPerformanceCounterUnitKHR unit;
  double value;  // NaN if the driver gave none.
};

// How many a queue family has.
uint32_t count_counters(const PhysicalDevice& device, uint32_t family);

// While this lives, counters may be recorded; and the driver may hold the GPU's clock fixed.
class ProfilingLock {
 public:
  explicit ProfilingLock(const Device& device);
  ProfilingLock(const ProfilingLock&) = delete;
  ProfilingLock& operator=(const ProfilingLock&) = delete;
  ~ProfilingLock() { vk.ReleaseProfilingLockKHR(device_); }

 private:
  VkDevice device_;
};

// Every counter of the queue's family, over what `work` records. They may take several passes, each
// of which runs the work again; `prepare` runs before each, and is not counted.
std::vector<CounterValue> read_counters(const Device& device, const ProfilingLock& lock,
                                        const Record& prepare, const Record& work);

}  // namespace vkr::gpu
