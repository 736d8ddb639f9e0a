#include "replay/check/sanitize/instrumented_replay.h"

#include "common/os/signals.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

struct InstrumentedReplay {
  Words report;
  InstrumentedResult result;
};

struct ReplayInstrumented {
  CaptureFolder folder;
  Shader plain;
  InstrumentedShader instrumented;
  ReplayOptions replay;
  CheckOptions check;
  InstrumentedOutputOptions output;

  InstrumentedReplay run() const {
    const Shader captured = captured_shader(folder);
    Replayer replayer(folder, replay, {&captured, &instrumented.shader});
    if (!replayer.replay_device().executes()) throw Error::could_not("{}", kRunsNothing);
    const InstrumentedAndPlain built(replayer, instrumented, &plain);
    return {built.run->run(), check_instrumented_output(replayer, built, check, output)};
  }
};

}  // namespace

void take_output_check(InstrumentedResult& result, const InstrumentedResult& checked) {
  result.device = checked.device;
  result.check = checked.check;
  result.overhead = checked.overhead;
  result.notes.add(checked.notes);
}

Shader shader_to_analyse(VariantMaker& maker, const AnalysisOptions& options) {
  VariantSpec spec = options.variant;
  spec.code.with_lines = spec.code.is_compiled() && options.use_source;
  Shader plain = maker.make(spec);
  if (!options.use_source || spec.code.is_compiled() ||
      spec.code.source != VariantCode::kCaptured || maker.source() == nullptr ||
      maker.source()->recipe.call.tool == Tool::kAssembler || Analysis(plain).flow.has_lines())
    return plain;
  try {
    spec.code.with_lines = true;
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
  InstrumentedReplay replayed = process::ask(
      options.replay.isolation, ReplayInstrumented{folder, plain, instrumented, options.replay,
                                                   options.check, options.output_check()});
  take_output_check(result, replayed.result);
  return std::move(replayed.report);
}

}  // namespace vkr
