#include "replay/check/output/step_runs.h"

#include <algorithm>

#include "replay/check/output/checker.h"
#include "replay/source/fit.h"
#include "replay/worker/pass_list.h"
#include "replay/worker/timing/dispatch_timer.h"

namespace vkr {
namespace {

OutputCheck check_step(const CaptureFolder& step, const ReplayOptions& replay,
                       const CheckOptions& options) {
  const Shader captured = captured_shader(step);
  Replayer replayer(step, replay, {&captured});
  const Program program = replayer.build(captured);
  return Checker(replayer, program, options_known_to(captured, options)).original_check();
}

}  // namespace

void name_first_differing_step(const CaptureFolder& folder, const ReplayOptions& replay,
                               const CheckOptions& options, OutputCheck& check) {
  if (folder.passes().empty() || check.verdict < OutputVerdict::kNondeterministic ||
      !replay.input.empty())
    return;
  for (const PassCapture& pass : folder.passes()) {
    OutputCheck own =
        check_step(CaptureFolder(folder, StepRange{pass.step, pass.step}), replay, options);
    if (own.verdict < OutputVerdict::kNondeterministic) continue;
    own.reason = strf("step {} ({}) is the first that differs{}{}", pass.step,
                      display_name(*pass.capture), own.reason.empty() ? "" : "; ", own.reason);
    own.first_differing_step = pass.step;
    for (Mismatch& mismatch : own.mismatches)
      if (mismatch.set) mismatch.step = pass.step;
    // If a step has several right outputs, the final memory has too.
    check = std::move(own);
    return;
  }
  check.reason += strf(
      "{}each step passes on the application's own inputs, so {}", check.reason.empty() ? "" : "; ",
      options.tolerance.any()
          ? "their errors add up"
          : "a barrier between them may be missing; `vkreplay find hazard` looks for that");
}

std::vector<StepRun> time_each_step(Replayer& replayer, const Program& program) {
  constexpr int kRounds = 9;
  const PassList& passes = *program.passes;
  std::vector<StepRun> steps;
  for (const Pass& pass : program.shader.passes)
    steps.push_back({pass.step, display_name(*pass.capture), pass.shader.groups});
  if (!why_untimeable(replayer.replay_device()).empty()) return steps;
  const process::Activity activity("timing the steps");
  gpu::Stopwatch stopwatch(replayer.device());
  std::vector<std::vector<double>> times_ns(steps.size());
  for (int round = 0; round < kRounds; ++round)
    for (size_t begin = 0; begin < steps.size(); begin += gpu::Stopwatch::kMaxLaps) {
      const std::vector<double> laps_ns = stopwatch.run([&](VkCommandBuffer cmd) {
        if (begin == 0) replayer.record_restore(cmd);
        for (size_t i = begin; i < std::min(steps.size(), begin + gpu::Stopwatch::kMaxLaps); ++i) {
          passes.record_commands(cmd, i);
          gpu::record_barrier(cmd);
          stopwatch.lap(cmd, [&](VkCommandBuffer) {
            passes.program(i).record(cmd);
            gpu::record_dispatch_barrier(cmd);
          });
        }
      });
      for (size_t i = 0; i < laps_ns.size(); ++i) times_ns[begin + i].push_back(laps_ns[i]);
    }
  for (size_t i = 0; i < steps.size(); ++i) steps[i].time_ns = measure::median(times_ns[i]);
  return steps;
}

}  // namespace vkr
