#include "replay/check/output/instrumented_output.h"

#include "replay/check/output/checker.h"
#include "replay/worker/replay_facts.h"
#include "replay/worker/timing/interleaved_timing.h"

namespace vkr {
namespace {

Measured<Overhead> measure_overhead(Replayer& replayer, const Program& plain,
                                    const Program& instrumented) {
  const NotMeasured untimeable{"the dispatch cannot be timed"};
  if (!why_untimeable(replayer.replay_device()).empty()) return untimeable;
  constexpr double kLongestTimedS = 0.5;
  if (replayer.slowest_sliced_s() > kLongestTimedS)
    return NotMeasured{"timing the instrumented dispatch whole could trip the GPU's watchdog"};
  const InterleavedTimes result = time_interleaved(
      replayer, {&plain, &instrumented}, MemoryEffects::of(plain, find_footprint(replayer, plain)),
      {.caches = Caches::kWarm, .budget_s = 0.3}, {});
  if (result.times[0].median <= 0) return untimeable;
  return Overhead{result.times[0].median, result.times[1].median};
}

}  // namespace

InstrumentedResult check_instrumented_output(Replayer& replayer, const InstrumentedAndPlain& built,
                                             const CheckOptions& check,
                                             const InstrumentedOutputOptions& options) {
  const InstrumentedRun& run = *built.run;
  const Program* plain = built.plain;
  Checker checker(replayer, *built.captured, check);
  InstrumentedResult result;
  result.check = checker.check_once(run.program());
  result.device = device_name(replayer.replay_device().physical());
  if (plain == nullptr) {
    if (result.check.passed())
      result.check = OutputCheck::not_checked("it could not be run as it is");
  } else if (options.is_variant || !result.check.passed()) {
    // A variant needs the whole check, and so does a shader whose instrumented form differs.
    OutputCheck whole = options.is_variant ? checker.check(*plain) : checker.original_check();
    if (whole.passed() && !result.check.passed())
      result.notes.add(
          "the instrumented shader gives another output than the plain one. The driver may round "
          "it differently, or the shader has a race or an undefined value");
    result.check = std::move(whole);
  }
  result.notes.add(replayer.folder().capture().notes);
  result.notes.add(replayer.replay_device().notes);
  result.notes.add(run.program().shader.notes);
  result.notes.add(replayer.replay_device().watchdog_notes());
  if (options.overhead && plain != nullptr)
    result.overhead = measure_overhead(replayer, *plain, run.program());
  return result;
}

}  // namespace vkr
