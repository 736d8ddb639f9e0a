#include "replay/gpu/counters.h"

#include <algorithm>
#include <cmath>

namespace vkr::gpu {
namespace {

double value_of(const VkPerformanceCounterResultKHR& result,
                VkPerformanceCounterStorageKHR storage) {
  switch (storage) {
    case VK_PERFORMANCE_COUNTER_STORAGE_INT32_KHR:
      return result.int32;
    case VK_PERFORMANCE_COUNTER_STORAGE_INT64_KHR:
      return static_cast<double>(result.int64);
    case VK_PERFORMANCE_COUNTER_STORAGE_UINT32_KHR:
      return result.uint32;
    case VK_PERFORMANCE_COUNTER_STORAGE_UINT64_KHR:
      return static_cast<double>(result.uint64);
    case VK_PERFORMANCE_COUNTER_STORAGE_FLOAT32_KHR:
      return result.float32;
    default:
      return result.float64;
  }
}

VkQueryPoolPerformanceCreateInfoKHR pool_info_for(const Device& device,
                                                  const std::vector<uint32_t>& counters) {
  return {VK_STRUCTURE_TYPE_QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR, nullptr, device.family(),
          static_cast<uint32_t>(counters.size()), counters.data()};
}

uint32_t passes_for(const Device& device, const std::vector<uint32_t>& counters) {
  const VkQueryPoolPerformanceCreateInfoKHR info = pool_info_for(device, counters);
  uint32_t passes = 0;
  vk.GetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR(device.physical().handle, &info,
                                                           &passes);
  return passes;
}

// Divides the counters among query pools that need one pass each, because RADV gives wrong values
// from a pool that needs more. A counter that needs several passes by itself gets its own pool.
std::vector<std::vector<uint32_t>> divide_into_pools(const Device& device,
                                                     const std::vector<uint32_t>& counters) {
  std::vector<std::vector<uint32_t>> pools;
  for (const uint32_t counter : counters) {
    const auto with_room = std::ranges::find_if(pools, [&](std::vector<uint32_t> pool) {
      pool.push_back(counter);
      return passes_for(device, pool) == 1;
    });
    (with_room != pools.end() ? *with_room : pools.emplace_back()).push_back(counter);
  }
  return pools;
}

// Returns a result for each of the counters, or none if the driver gives none.
std::vector<VkPerformanceCounterResultKHR> read_pool(const Device& device,
                                                     const std::vector<uint32_t>& counters,
                                                     const Record& prepare, const Record& work) {
  const VkQueryPoolPerformanceCreateInfoKHR performance_info = pool_info_for(device, counters);
  const uint32_t passes = passes_for(device, counters);
  const VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, &performance_info, 0,
                                   VK_QUERY_TYPE_PERFORMANCE_QUERY_KHR, 1};
  const auto pool = VKR_CREATE(vk, device.handle(), QueryPool, info);
  const auto submit_info_for = [](uint32_t pass) {
    return VkPerformanceQuerySubmitInfoKHR{VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR,
                                           nullptr, pass};
  };
  // Vulkan forbids resetting a performance query in the command buffer that begins it. One reset
  // covers all passes, but version 1.3.239 of the validation layers counts it only for the pass in
  // which it is submitted.
  for (uint32_t pass = 0; pass < passes; ++pass) {
    const VkPerformanceQuerySubmitInfoKHR pass_info = submit_info_for(pass);
    device.run([&](VkCommandBuffer cmd) { vk.CmdResetQueryPool(cmd, pool.get(), 0, 1); },
               &pass_info);
  }

  // Counters with command buffer scope require the query to enclose the whole command buffer.
  const CommandBuffer buffer(device.handle(), device.family());
  VkCommandBuffer counted = buffer.record(
      [&](VkCommandBuffer cmd) {
        vk.CmdBeginQuery(cmd, pool.get(), 0, 0);
        work(cmd);
        record_dispatch_barrier(cmd);
        vk.CmdEndQuery(cmd, pool.get(), 0);
      },
      0);
  for (uint32_t pass = 0; pass < passes; ++pass) {
    device.run([&](VkCommandBuffer cmd) {
      prepare(cmd);
      record_barrier(cmd);
    });
    const VkPerformanceQuerySubmitInfoKHR pass_info = submit_info_for(pass);
    device.submit(counted, &pass_info);
  }

  // The submissions have completed, so a result that is not ready at this point will never be.
  std::vector<VkPerformanceCounterResultKHR> results(counters.size());
  const size_t size_bytes = results.size() * sizeof results[0];
  const VkResult read = vk.GetQueryPoolResults(device.handle(), pool.get(), 0, 1, size_bytes,
                                               results.data(), size_bytes, 0);
  if (read == VK_NOT_READY) return {};
  expect_success(read, "vkGetQueryPoolResults");
  return results;
}

}  // namespace

uint32_t count_counters(const PhysicalDevice& device, uint32_t family) {
  uint32_t count = 0;
  vk.EnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR(device.handle, family, &count,
                                                                   nullptr, nullptr);
  return count;
}

ProfilingLock::ProfilingLock(const Device& device) : device_(device.handle()) {
  constexpr uint64_t kTimeoutNs = 5'000'000'000;
  const VkAcquireProfilingLockInfoKHR info{VK_STRUCTURE_TYPE_ACQUIRE_PROFILING_LOCK_INFO_KHR,
                                           nullptr, 0, kTimeoutNs};
  expect_success(vk.AcquireProfilingLockKHR(device_, &info), "vkAcquireProfilingLockKHR");
}

std::vector<CounterValue> read_counters(const Device& device, const ProfilingLock&,
                                        const Record& prepare, const Record& work) {
  VkPhysicalDevice physical = device.physical().handle;
  uint32_t count = count_counters(device.physical(), device.family());
  std::vector<VkPerformanceCounterKHR> counters(count, {VK_STRUCTURE_TYPE_PERFORMANCE_COUNTER_KHR});
  std::vector<VkPerformanceCounterDescriptionKHR> descriptions(
      count, {VK_STRUCTURE_TYPE_PERFORMANCE_COUNTER_DESCRIPTION_KHR});
  vk.EnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR(
      physical, device.family(), &count, counters.data(), descriptions.data());
  std::vector<uint32_t> indices;
  for (uint32_t i = 0; i < count; ++i)
    if (counters[i].scope != VK_PERFORMANCE_COUNTER_SCOPE_RENDER_PASS_KHR) indices.push_back(i);

  std::vector<double> by_index(count, NAN);
  for (const std::vector<uint32_t>& pool : divide_into_pools(device, indices)) {
    const auto results = read_pool(device, pool, prepare, work);
    for (size_t i = 0; i < results.size(); ++i)
      by_index[pool[i]] = value_of(results[i], counters[pool[i]].storage);
  }
  std::vector<CounterValue> values;
  for (const uint32_t i : indices)
    values.push_back({descriptions[i].name, counters[i].unit, by_index[i]});
  return values;
}

}  // namespace vkr::gpu
