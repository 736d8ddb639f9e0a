#include "replay/worker/timing/device_rates.h"

#include <algorithm>

#include "replay/gpu/stopwatch.h"
#include "replay/worker/timing/cache_flusher.h"

namespace vkr {
namespace {

// The least of several times that reading so many bytes takes.
double time_reading(const gpu::Device& device, uint64_t size_bytes, int laps) {
  CacheFlusher reader(device);
  reader.add_other_memory(size_bytes, false);
  gpu::Stopwatch stopwatch(device);
  const process::Activity activity("measuring the device's memory");
  return std::ranges::min(stopwatch.run([&](VkCommandBuffer cmd) {
    for (int lap = 0; lap < laps; ++lap) {
      device.forget_transfers();
      gpu::record_barrier(cmd);
      stopwatch.lap(cmd,
                    [&](VkCommandBuffer) { reader.record(cmd, gpu::record_dispatch_barrier); });
    }
  }));
}

}  // namespace

measure::DeviceRates measure_device_rates(const Replayer& replayer) {
  constexpr uint64_t kOneWorkgroupBytes = 2048;
  // A CPU driver is limited by its arithmetic long before its caches matter.
  constexpr uint64_t kCpuBytes = 4 << 20;
  // Four subgroups of 32, or two of 64, occupy every arithmetic unit of today's compute units.
  constexpr uint32_t kGpuInvocationsPerUnit = 128;
  const gpu::PhysicalDevice& physical = replayer.replay_device().physical();
  const uint64_t size_bytes = physical.is_cpu() ? kCpuBytes : kEvictingBytes;
  measure::DeviceRates rates;
  rates.launch_ns = time_reading(replayer.device(), kOneWorkgroupBytes, 16);
  const double all_ns = time_reading(replayer.device(), size_bytes, 3);
  const uint64_t launches = (size_bytes + gpu::kChunkBytes - 1) / gpu::kChunkBytes;
  rates.peak_gb_per_s =
      static_cast<double>(size_bytes) /
      std::max({all_ns - static_cast<double>(launches) * rates.launch_ns, all_ns / 2, 1.0});
  if (physical.compute_units != 0) rates.compute_units = physical.compute_units;
  if (!physical.is_cpu()) rates.invocations_per_unit = kGpuInvocationsPerUnit;
  return rates;
}

measure::DispatchWork count_work(const Capture& capture, const Program& program,
                                 const MemoryEffects& effects) {
  measure::DispatchWork work{.is_upper_limit = !capture.trimmed, .workgroups = 1};
  for (size_t i = 0; i < capture.regions.size(); ++i) {
    work.read_bytes += (program.readable[i] & bytes_in(capture.regions[i].before)).size_bytes();
    work.written_bytes += effects.written[i].size_bytes();
  }
  for (const uint32_t count : program.shader.groups) work.workgroups *= count;
  work.invocations = work.workgroups;
  for (const uint64_t size :
       program.shader.interface.workgroup_size.value_or(std::array<uint64_t, 3>{1, 1, 1}))
    work.invocations *= static_cast<double>(size);
  return work;
}

}  // namespace vkr
