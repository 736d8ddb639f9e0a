#include "replay/inspect/hardware_counters.h"

#include <algorithm>
#include <cmath>

#include "replay/gpu/counters.h"
#include "replay/inspect/stats/counter_summary.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

std::string unit_of(const gpu::CounterValue& counter) {
  // In the order of VkPerformanceCounterUnitKHR.
  constexpr const char* kUnits[] = {"",  "%", "ns", "bytes", "bytes/s", "K",
                                    "W", "V", "A",  "Hz",    "cycles"};
  if (isa::is_hit_percentage(counter.name)) return "%";
  return static_cast<size_t>(counter.unit) < std::size(kUnits) ? kUnits[counter.unit] : "";
}

Counters describe_counters(const std::vector<gpu::CounterValue>& counters, double time_ns) {
  std::map<std::string, double> values;
  std::vector<Counter> all;
  for (const gpu::CounterValue& counter : counters) {
    values[counter.name] = counter.value;
    all.push_back({counter.name,
                   std::isfinite(counter.value) ? std::optional(counter.value) : std::nullopt,
                   unit_of(counter)});
  }
  const isa::CounterSummary summary = isa::summarize_counters(values, time_ns);
  return {summary.gpu_cycles, summary.clock_mhz, summary.hit_percent, all};
}

}  // namespace

Measured<Counters> measure_counters(Replayer& replayer, const Program& program,
                                    const std::optional<MemoryEffects>& effects,
                                    const TimingOptions& timing, std::vector<std::string>& names) {
  if (!replayer.device().features().enabled(gpu::kCountersFeature))
    return NotMeasured{"the driver lacks VK_KHR_performance_query for this device"};
  try {
    const gpu::ProfilingLock lock(replayer.device());
    DispatchTimer timer(replayer, {&program}, effects.value_or(MemoryEffects{program.writable}),
                        timing);
    // The profiling lock may fix the GPU's clock. The clock rate is cycles over time, so the time
    // must be taken under the lock too.
    double time_ns = 0;
    if (why_untimeable(replayer.replay_device()).empty()) {
      timer.warm_up();
      // Five batches of one, because a batch is never split between submissions.
      std::vector<double> times_ns;
      for (const auto& batch : timer.run({0, 0, 0, 0, 0}, 1)) times_ns.push_back(batch[0]);
      time_ns = measure::median(times_ns);
    }
    const process::Activity activity("reading counters");
    const std::vector<gpu::CounterValue> counters = gpu::read_counters(
        replayer.device(), lock, [&](VkCommandBuffer cmd) { timer.record_preparation(cmd); },
        [&](VkCommandBuffer cmd) { program.record(cmd); });
    for (const gpu::CounterValue& counter : counters) names.push_back(counter.name);
    if (!replayer.replay_device().executes()) return NotMeasured{kRunsNothing};
    if (std::ranges::all_of(counters, [](const auto& one) { return std::isnan(one.value); }))
      return NotMeasured{"the driver gave no values on this queue"};
    return describe_counters(counters, time_ns);
  } catch (const Error& error) {
    return NotMeasured{error.what()};
  }
}

}  // namespace vkr
