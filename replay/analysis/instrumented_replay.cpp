#include "replay/analysis/instrumented_replay.h"

#include "common/os/signals.h"
#include "replay/engine/checker.h"
#include "replay/engine/instrumented_run.h"
#include "replay/engine/interleaved_timing.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/replay_facts.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// What the child process sends back.
struct ChildReport : InstrumentedResult {
  std::string report_hex;

  void fields(Fields& f) {
    InstrumentedResult::fields(f);
    f.key("report", report_hex);
  }
};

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

InstrumentedResult check_instrumented_output(const CaptureFolder& folder, Replayer& replayer,
                                             const InstrumentedAndPlain& built,
                                             const AnalysisOptions& options) {
  const InstrumentedRun& run = *built.run;
  const Program* plain = built.plain;
  Checker checker(replayer, *built.captured, options.check);
  InstrumentedResult result;
  result.check = checker.check_once(run.program());
  result.device = device_name(replayer.replay_device().physical());
  if (plain == nullptr) {
    if (result.check.passed())
      result.check = OutputCheck::not_checked("it could not be run as it is");
  } else if (!options.variant.empty() || !result.check.passed()) {
    // A variant needs the whole check, and so does a shader whose instrumented form differs.
    OutputCheck whole = options.variant.empty() ? checker.original_check() : checker.check(*plain);
    if (whole.passed() && !result.check.passed())
      result.notes.add(
          "the instrumented shader gives another output than the plain one. The driver may round "
          "it differently, or the shader has a race or an undefined value");
    result.check = std::move(whole);
  }
  result.notes.add(folder.capture().notes);
  result.notes.add(replayer.replay_device().notes);
  result.notes.add(run.program().shader.notes);
  result.notes.add(replayer.replay_device().watchdog_notes());
  if (options.overhead && plain != nullptr)
    result.overhead = measure_overhead(replayer, *plain, run.program());
  return result;
}

void take_output_check(InstrumentedResult& result, const InstrumentedResult& checked) {
  result.device = checked.device;
  result.check = checked.check;
  result.overhead = checked.overhead;
  result.notes.add(checked.notes);
}

Shader shader_to_analyse(VariantMaker& maker, const AnalysisOptions& options) {
  VariantSpec spec = options.variant;
  spec.with_lines = spec.is_compiled() && options.use_source;
  Shader plain = maker.make(spec);
  if (!options.use_source || spec.is_compiled() || spec.source != VariantSpec::kCaptured ||
      maker.source() == nullptr || maker.source()->recipe.call.tool == Tool::kAssembler ||
      Analysis(plain).flow.has_lines())
    return plain;
  try {
    spec.with_lines = true;
    Shader recompiled = maker.make(spec);
    if (Analysis(recompiled).flow.has_lines()) return recompiled;
    plain.notes.emplace_back(
        "there are no lines; add the compiler's -g to the command of --compile");
    return plain;
  } catch (const Error& error) {
    os::throw_if_interrupted();
    plain.notes.push_back(
        strf("there are no lines, since the source did not compile: {}", error.what()));
    return plain;
  }
}

Words replay_instrumented(const CaptureFolder& folder, const Shader& plain,
                          const InstrumentedShader& instrumented, const AnalysisOptions& options,
                          InstrumentedResult& result) {
  const ChildReport sent = run_in_child(options.replay.isolation, [&] {
    const Shader captured = captured_shader(folder);
    Replayer replayer(folder, options.replay, {&captured, &instrumented.shader});
    if (!replayer.replay_device().executes()) throw Error::could_not("{}", kRunsNothing);
    const InstrumentedAndPlain built(replayer, instrumented, &plain);
    const std::string report_hex = to_hex(bytes_of(built.run->run()));
    return ChildReport{check_instrumented_output(folder, replayer, built, options), report_hex};
  });
  take_output_check(result, sent);
  const Bytes bytes = from_hex(sent.report_hex).value();
  Words report(instrumented.report.size());
  std::memcpy(report.data(), bytes.data(), bytes.size());
  return report;
}

}  // namespace vkr
