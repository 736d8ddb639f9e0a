#include "replay/worker/timing/dispatch_timer.h"

#include <algorithm>

#include "common/os/deadline.h"
#include "replay/worker/timing/cache_state.h"

namespace vkr {
namespace {

// The target length of a submission. It is far below the timeout of any GPU watchdog, and short
// enough to keep a desktop responsive.
constexpr double kSubmissionS = 0.004;
constexpr double kLongestSubmissionS = 0.05;
constexpr double kWarmUpS = 0.1;
constexpr double kLongestWarmUpS = 1.5;

// Each range takes one command before every dispatch, so their number is limited.
RangeSet largest_ranges(const RangeSet& bytes) {
  constexpr size_t kMaxFills = 1024;
  if (bytes.ranges().size() <= kMaxFills) return bytes;
  std::vector<Range> ranges = bytes.ranges();
  std::ranges::stable_sort(ranges, std::greater(), &Range::size);
  RangeSet largest;
  for (size_t i = 0; i < kMaxFills; ++i) largest.add(ranges[i]);
  return largest;
}

}  // namespace

std::string why_untimeable(const ReplayDevice& replay_device) {
  if (!replay_device.executes()) return "this driver runs nothing";
  if (replay_device.physical().families[replay_device.device().family()].timestampValidBits == 0)
    return "this device has no timestamps";
  return "";
}

DispatchTimer::DispatchTimer(Replayer& replayer, const std::vector<const Program*>& programs,
                             const MemoryEffects& effects, const TimingOptions& options)
    : replayer_(replayer),
      programs_(programs),
      flusher_(replayer.device()),
      stopwatch_(replayer.device()),
      wall_s_(programs.size(), kLongestSubmissionS),
      warm_up_(options.warm_up) {
  constexpr size_t kMaxCopies = 64;
  for (size_t i = 0; i < effects.written.size(); ++i) {
    // No program may find what an earlier run left, whether its own or another program's. All get
    // the same preparation, so that it affects their caches alike.
    RangeSet readable;
    for (const Program* program : programs) readable = readable | program->readable[i];
    const RangeSet written =
        effects.written[i].aligned(4) & RangeSet({0, replayer.regions()[i].size_bytes()});
    restored_.push_back((options.mode == TimingMode::kStateless ? written : written & readable)
                            .coarsened(kMaxCopies));
    overwritten_.push_back(i < effects.stale.size() ? largest_ranges(effects.stale[i] & readable)
                                                    : RangeSet());
  }
  conditions_.restored = !std::ranges::all_of(restored_, &RangeSet::empty);
  conditions_.caches = set_up_caches(flusher_, replayer, options);
  conditions_.evicting_bytes = flusher_.other_bytes();
  replayer.run([&](VkCommandBuffer cmd) { replayer.record_restore(cmd); });
}

void DispatchTimer::record_preparation(VkCommandBuffer cmd) {
  // Restoring the inputs brings them into the caches, so it must come before the flush.
  for (size_t i = 0; i < restored_.size(); ++i)
    replayer_.regions()[i].record_restore(cmd, restored_[i]);
  if (conditions_.restored) gpu::record_barrier(cmd);
  // The value is one of the poisons, which the output check has shown to be harmless.
  for (size_t i = 0; i < overwritten_.size(); ++i)
    if (!overwritten_[i].empty()) {
      replayer_.regions()[i].record_fill(cmd, overwritten_[i], 0x3C3C3C3C);
      gpu::record_barrier(cmd);
    }
  flusher_.record(cmd);
}

void DispatchTimer::record_dispatch(VkCommandBuffer cmd, const Program& program, bool timed) {
  // run() limits a submission by the measured time of each dispatch with its preparation.
  replayer_.device().forget_transfers();
  record_preparation(cmd);
  if (!program.passes) program.pipeline.bind(cmd, program.sets);
  const auto dispatch = [&](VkCommandBuffer) {
    if (program.passes)
      program.record(cmd);
    else
      program.pipeline.dispatch(cmd);
    gpu::record_dispatch_barrier(cmd);
  };
  if (timed)
    stopwatch_.lap(cmd, dispatch);
  else
    dispatch(cmd);
  // The next preparation may copy to the memory that this dispatch used.
  gpu::record_barrier(cmd);
}

measure::Batches DispatchTimer::run(const std::vector<size_t>& order, size_t count) {
  const process::Activity activity("timing the dispatch");
  measure::Batches batches;
  // A slow program gets a submission of its own.
  for (size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    double expected_s = 0;
    do expected_s += wall_s_[order[end++]] * static_cast<double>(count + 1);
    while (end < order.size() && expected_s < kLongestSubmissionS / 2 &&
           wall_s_[order[end]] < kSubmissionS &&
           (end - begin + 1) * count <= gpu::Stopwatch::kMaxLaps);
    const std::vector<double> times_ns = stopwatch_.run([&](VkCommandBuffer cmd) {
      for (size_t i = begin; i < end; ++i) {
        // After a pause or another program, the shader's code is not in the caches, so an untimed
        // dispatch comes first. For a long dispatch the effect is negligible.
        if (wall_s_[order[i]] < kSubmissionS) record_dispatch(cmd, *programs_[order[i]], false);
        for (size_t n = 0; n < count; ++n) record_dispatch(cmd, *programs_[order[i]], true);
      }
    });
    for (auto at = times_ns.begin(); at != times_ns.end(); at += static_cast<ptrdiff_t>(count))
      batches.emplace_back(at, at + static_cast<ptrdiff_t>(count));
  }
  return batches;
}

void DispatchTimer::warm_up() {
  exclusive_gpu_.emplace();
  const Deadline minimum_warm_up(warm_up_ == WarmUp::kFull ? kWarmUpS : 0);
  // A GPU that was idle can stay at a steady low clock for longer than the minimum warm-up. The
  // only sign of this is a time far above the one measured in the application.
  const Deadline longest_warm_up(warm_up_ != WarmUp::kNone ? kLongestWarmUpS : 0);
  const Capture& capture = replayer_.capture();
  const gpu::PhysicalDevice& device = replayer_.replay_device().physical();
  std::optional<double> application_ns;
  if (capture.in_application && programs_[0]->shader.label == "captured" &&
      device.is(capture.device) && device.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
    application_ns = capture.in_application->median_ns;
  bool clock_seems_low = false;
  // There are at least two passes, because some drivers compile the shader at its first dispatch.
  for (int pass = 0;
       pass < 2 || !minimum_warm_up.passed() || (clock_seems_low && !longest_warm_up.passed());
       ++pass)
    for (size_t i = 0; i < programs_.size(); ++i) {
      const size_t count = dispatches_in(kSubmissionS, {i});
      const double dispatches = static_cast<double>(count) + (wall_s_[i] < kSubmissionS ? 1 : 0);
      const Deadline wall_clock;
      const double time_ns = measure::median(run({i}, count)[0]);
      if (i == 0) clock_seems_low = application_ns && time_ns > 2 * *application_ns;
      wall_s_[i] = wall_clock.elapsed_s() / dispatches;
    }
}

size_t DispatchTimer::dispatches_in(double time_s, const std::vector<size_t>& programs) const {
  double slowest_s = 0;
  for (const size_t i : programs) slowest_s = std::max(slowest_s, wall_s_[i]);
  return std::clamp<size_t>(static_cast<size_t>(time_s / slowest_s), 1, 256);
}

Timing time_program(Replayer& replayer, const Program& program, const MemoryEffects& effects,
                    const TimingOptions& options) {
  constexpr uint64_t kMinSamples = 6;  // Fewer samples give no 95% confidence interval.
  DispatchTimer timer(replayer, {&program}, effects, options);
  timer.warm_up();
  const Deadline budget(options.budget_s.value_or(2));
  measure::Batches batches;
  uint64_t samples = 0;
  while (options.iterations
             ? samples < *options.iterations
             : samples < kMinSamples || !(budget.passed() || measure::has_settled(batches))) {
    const size_t count = std::min<uint64_t>(timer.dispatches_in(kSubmissionS, {0}),
                                            options.iterations.value_or(UINT64_MAX) - samples);
    batches.push_back(timer.run({0}, count)[0]);
    samples += count;
  }
  return {measure::summarize(batches), measure::has_settled(batches), timer.conditions()};
}

}  // namespace vkr
