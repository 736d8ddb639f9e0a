// Reads hardware performance counters through VK_KHR_performance_query.
#pragma once

#include "replay/gpu/device.h"

namespace vkr::gpu {

constexpr const char* kCountersFeature =
    "VkPhysicalDevicePerformanceQueryFeaturesKHR.performanceCounterQueryPools";

struct CounterValue {
  std::string name;
  VkPerformanceCounterUnitKHR unit;
  double value;  // NaN if the driver returned no result.
};

// Returns the number of counters that a queue family offers.
uint32_t count_counters(const PhysicalDevice& device, uint32_t family);

// Holds the device's profiling lock, which is required for recording performance queries. The
// driver may keep the GPU's clock at a fixed frequency while the lock is held.
class ProfilingLock {
 public:
  explicit ProfilingLock(const Device& device);
  ProfilingLock(const ProfilingLock&) = delete;
  ProfilingLock& operator=(const ProfilingLock&) = delete;
  ~ProfilingLock() { vk.ReleaseProfilingLockKHR(device_); }

 private:
  VkDevice device_;
};

// Measures the commands that `work` records with every counter of the device's queue family, except
// those that apply only to render passes. The counters may need several passes, and each pass runs
// the work again. `prepare` runs before each pass and is not measured.
std::vector<CounterValue> read_counters(const Device& device, const ProfilingLock& lock,
                                        const Record& prepare, const Record& work);

}  // namespace vkr::gpu
