#include "replay/commands/inspection.h"

#include <algorithm>
#include <cmath>

#include "common/os/environment.h"
#include "replay/commands/findings.h"
#include "replay/gpu/counters.h"
#include "replay/gpu/frame_marker.h"
#include "replay/isa/counter_summary.h"

namespace vkr {
namespace {

std::string unit_of(const gpu::CounterValue& counter) {
  // In the order of VkPerformanceCounterUnitKHR.
  constexpr const char* kUnits[] = {"",  "%", "ns", "bytes", "bytes/s", "K",
                                    "W", "V", "A",  "Hz",    "cycles"};
  if (isa::is_hit_percentage(counter.name)) return "%";
  return static_cast<size_t>(counter.unit) < std::size(kUnits) ? kUnits[counter.unit] : "";
}

Json counters_json(const std::vector<gpu::CounterValue>& counters, double time_ns) {
  std::map<std::string, double> values;
  Json all = Json::array();
  for (const gpu::CounterValue& counter : counters) {
    values[counter.name] = counter.value;
    all.push_back({{"name", counter.name}, {"value", counter.value}, {"unit", unit_of(counter)}});
  }
  const isa::CounterSummary summary = isa::summarize_counters(values, time_ns);
  return {{"gpu_cycles", or_null(summary.gpu_cycles)},
          {"clock_mhz", or_null(summary.clock_mhz)},
          {"l0_hit_percent", or_null(summary.hit_percent[0])},
          {"l1_hit_percent", or_null(summary.hit_percent[1])},
          {"l2_hit_percent", or_null(summary.hit_percent[2])},
          {"all", all}};
}

// RADV writes /tmp/<process name>_<date>.rgp, whatever TMPDIR says.
class Traces {
 public:
  Traces(const Traces&) = delete;
  Traces& operator=(const Traces&) = delete;
  explicit Traces(std::string process_name) : process_name_(std::move(process_name)) {}
  ~Traces() { remove(); }

  std::vector<Path> files() const {
    std::vector<Path> found;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator("/tmp", ignored))
      if (entry.path().filename().string().starts_with(process_name_ + "_"))
        found.push_back(entry.path());
    return found;
  }

  void remove() const {
    std::error_code ignored;
    for (const Path& file : files()) fs::remove(file, ignored);
  }

 private:
  std::string process_name_;
};

}  // namespace

void add_counters(Json& json, Replayer& replayer, const Program& program,
                  const std::optional<MemoryEffects>& effects, const TimingOptions& timing) {
  json["counter_names"] = Json::array();
  if (!replayer.device().features().enabled(gpu::kCountersFeature))
    return set_unmeasured(json, "counters",
                          "the driver lacks VK_KHR_performance_query for this device");
  try {
    const gpu::ProfilingLock lock(replayer.device());
    DispatchTimer bench(replayer, {&program},
                        effects.value_or(MemoryEffects{program.writable, program.writable}),
                        timing);
    // The lock may hold the clock, so cycles are set against a time that is taken under it.
    double time_ns = 0;
    if (why_untimeable(replayer.replay_device()).empty()) {
      bench.warm_up();
      time_ns = measure::median(bench.run({0}, 5)[0]);
    }
    const process::Activity activity("reading counters");
    const std::vector<gpu::CounterValue> counters = gpu::read_counters(
        replayer.device(), lock, [&](VkCommandBuffer cmd) { bench.record_preparation(cmd); },
        [&](VkCommandBuffer cmd) { program.record(cmd); });
    for (const gpu::CounterValue& counter : counters) json["counter_names"].push_back(counter.name);
    if (!replayer.replay_device().executes())
      set_unmeasured(json, "counters", kRunsNothing);
    else if (std::ranges::all_of(counters,
                                 [](const auto& counter) { return std::isnan(counter.value); }))
      set_unmeasured(json, "counters", "the driver gave no values on this queue");
    else
      json["counters"] = counters_json(counters, time_ns);
  } catch (const Error& error) {
    set_unmeasured(json, "counters", error.what());
  }
}

Json run_frames(Replayer& replayer, const Program& program, uint64_t count) {
  gpu::FrameMarker marker(replayer.replay_device().instance(), replayer.device());
  for (uint64_t frame = 0; frame < count; ++frame) {
    const process::Activity activity("running a frame");
    marker.run_frame([&](VkCommandBuffer cmd) {
      replayer.record_restore(cmd);
      program.record(cmd);
    });
  }
  return {{"count", count}, {"marked_by", marker.method()}};
}

void trace_with_rgp(const CaptureFolder& folder, const Shader& shader, const ReplayOptions& options,
                    const Path& file) {
  const ScratchFolder unique;
  const std::string name =
      file_name_part(display_name(folder.capture())) + unique.path().filename().string();
  const Traces traces(name);
  process::isolated_result(options.isolation, [&] {
    os::set_variables(
        {{"MESA_VK_TRACE", "rgp"}, {"MESA_VK_TRACE_PER_SUBMIT", "1"}, {"MESA_PROCESS_NAME", name}});
    Replayer replayer(folder, options, {&shader});
    const Program program = replayer.build(shader);
    // Each submission is traced, the uploads too.
    traces.remove();
    replayer.run([&](VkCommandBuffer cmd) { program.record(cmd); });
    const std::vector<Path> files = traces.files();
    if (files.empty())
      throw Error::could_not("{} wrote no trace; --rgp needs RADV from Mesa 25 on",
                             replayer.replay_device().physical().description());
    replace_file(file, bytes_of(read_file(files[0], UINT64_MAX)));
    return Json();
  });
}

}  // namespace vkr
