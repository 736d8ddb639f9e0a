#include "replay/inspect/run_capture.h"

#include <algorithm>

#include "replay/check/output/checker.h"
#include "replay/check/output/step_runs.h"
#include "replay/gpu/counters.h"
#include "replay/gpu/frame_marker.h"
#include "replay/inspect/hardware_counters.h"
#include "replay/inspect/tracing.h"
#include "replay/store/each_capture.h"
#include "replay/worker/output_dump.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"
#include "replay/worker/timing/device_rates.h"

namespace vkr {
namespace {

// Operations or bytes for each nanosecond, which is billions for each second.
Measured<double> rate_of(std::optional<double> amount, const Measured<RunTime>& time) {
  if (!amount) return {};
  if (!time) return NotMeasured{"there is no time"};
  return *amount / time->summary.median;
}

void add_timing(CaptureRun& run, Replayer& replayer, const Program& program,
                const MemoryEffects& effects, const RunOptions& options) {
  if (std::string why = why_untimeable(replayer.replay_device()); !why.empty()) {
    run.time = NotMeasured{std::move(why)};
    return;
  }
  const Timing timing = time_program(replayer, program, effects, options.timing);
  const double median_ns = timing.summary.median;
  if (median_ns <= 0) {
    run.time = NotMeasured{"the dispatch is shorter than a tick of the device's clock"};
    return;
  }
  run.time = RunTime{timing.summary, timing.settled};
  run.timing =
      describe_timing(replayer, timing.conditions, options.timing,
                      options.variant.empty() ? std::optional(median_ns) : std::nullopt, run.notes);
  if (!timing.settled && !options.timing.iterations)
    run.notes.add("the median had not settled when the time ran out; --budget gives it longer");
  if (program.passes) return;
  try {
    run.bounds = measure::find_bounds(count_work(replayer.capture(), program, effects), median_ns,
                                      measure_device_rates(replayer));
  } catch (const Error& error) {
    // The memory for the measurement may be lacking.
    run.bounds = NotMeasured{error.what()};
  }
}

// `first_ns` is the time in the first allocation, which has been taken already.
Placements time_placements(Replayer& replayer, const Shader& shader, const MemoryEffects& effects,
                           double first_ns, const RunOptions& options) {
  std::vector<double> medians_ns{first_ns};
  while (medians_ns.size() < options.placements) {
    replayer.reallocate();
    medians_ns.push_back(
        time_program(replayer, replayer.build(shader), effects, options.timing).summary.median);
  }
  const auto [least, most] = std::ranges::minmax(medians_ns);
  const double median_ns = measure::median(medians_ns);
  return {medians_ns, median_ns > 0 ? (most - least) / median_ns : 0};
}

struct RunCapture {
  CaptureFolder folder;
  Shader captured;
  std::optional<Shader> variant;
  RunOptions options;

  CaptureRun run() const;
};

CaptureRun RunCapture::run() const {
  ReplayOptions replay = options.replay;
  if (options.counters) replay.extras.insert(gpu::kCountersFeature);
  if (options.frames > 0) replay.extras.merge(gpu::FrameMarker::extras());
  Replayer replayer(folder, replay, {&captured, variant ? &*variant : &captured});
  const bool executes = replayer.replay_device().executes();
  const bool checks = options.check.enabled && executes;
  // Without a check the captured shader is not needed, so a variant can run even on a device that
  // cannot run the captured shader.
  const Program original =
      replayer.build(variant && !checks ? *variant : captured, options.isa.wanted());
  std::optional<Program> changed;
  if (variant && checks) changed.emplace(replayer.build(*variant, options.isa.wanted()));
  const Program& program = changed ? *changed : original;

  CaptureRun run;
  run.capture = identity_of(folder);
  if (variant) run.variant = variant->label;
  run.device = device_name(replayer.replay_device().physical());
  run.notes.add(folder.capture().notes);
  run.notes.add(replayer.replay_device().notes);
  run.notes.add(program.shader.notes);

  std::optional<MemoryEffects> effects;
  if (checks) {
    Checker checker(replayer, original, options.check);
    run.check = changed ? checker.check(*changed) : checker.original_check();
    name_first_differing_step(folder, replay, options.check, run.check);
    if (!changed || run.check.passed()) effects = checker.effects();
  } else {
    run.check = OutputCheck::not_checked(executes ? kCheckNotAskedFor : kRunsNothing);
  }
  if (!effects && executes) effects = MemoryEffects::of(program, find_footprint(replayer, program));
  if (!options.dump_outputs.empty()) {
    if (folder.capture().trimmed)
      run.notes.add("in the dumped outputs, bytes that the capture has dropped are 0xC5");
    if (executes) run.outputs = dump_outputs(replayer, original, program, options.dump_outputs);
  }
  add_timing(run, replayer, program, effects.value_or(MemoryEffects()), options);
  run.gflops = rate_of(options.flops, run.time);
  run.gb_per_s = rate_of(options.bytes, run.time);
  run.compiled = describe_pipeline(replayer.device(), program.pipeline, options.isa.wanted());
  if (program.passes) {
    run.compiled.statistics = NotMeasured{"each step has its own; choose one with --steps"};
    run.steps = time_each_step(replayer, program);
  }
  run.counters = NotMeasured{"--counters was not given"};
  if (options.counters)
    run.counters =
        measure_counters(replayer, program, effects, options.timing, run.counter_names.emplace());
  if (options.frames > 0) run.frames = run_frames(replayer, program, options.frames);
  if (options.placements > 1 && run.time)
    run.placements = time_placements(replayer, variant ? *variant : captured, *effects,
                                     run.time->summary.median, options);
  return run;
}

}  // namespace

CaptureRun run_capture(const CaptureFolder& folder, VariantMaker& maker,
                       const RunOptions& options) {
  const Shader& captured = maker.captured();
  if (!captured.passes.empty() &&
      (options.counters || options.isa.wanted() || !options.rgp.empty() || options.frames > 0))
    throw Error::bad_input(
        "--counters, --isa, --rgp and --frames take one dispatch; choose it with --steps");
  std::optional<Shader> variant;
  if (!options.variant.empty()) variant = maker.make(options.variant);
  CaptureRun run =
      process::ask(options.replay.isolation, RunCapture{folder, captured, variant, options});
  if (options.check.enabled) run.exit_status = run.check.exit_status();
  run.has_source = has_source(folder);
  if (options.rgp.empty()) return run;
  try {
    trace_with_rgp(folder, variant ? *variant : captured, options.replay, options.rgp);
    run.rgp = options.rgp.string();
  } catch (const Error& error) {
    run.rgp = NotMeasured{error.what()};
    run.raise(error.status());
  }
  return run;
}

}  // namespace vkr
