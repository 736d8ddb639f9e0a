#include "replay/worker/hint_finder.h"

#include "replay/instrument/hints.h"
#include "replay/source/fit.h"
#include "replay/worker/instrumented_run.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

struct FindHints {
  CaptureFolder folder;
  Shader shader;
  ReplayOptions replay;

  std::vector<std::string> run() const {
    const Analysis analysis(shader);
    const BranchCounters counters(analysis);
    const InstrumentedShader instrumented = counters.instrument(replay.compiler);
    const Shader captured = captured_shader(folder);
    Replayer replayer(folder, replay, {&captured, &instrumented.shader});
    if (!replayer.replay_device().executes()) throw Error::could_not("{}", kRunsNothing);
    const BranchProfile profile = counters.read(InstrumentedRun(replayer, instrumented).run());
    std::vector<std::string> values;
    for (const Hint& hint : propose_hints(analysis, profile).proposed)
      values.push_back(hint_value(analysis, hint));
    return values;
  }
};

}  // namespace

HintFinder hint_finder(const CaptureFolder& folder, const ReplayOptions& replay,
                       bool uses_usual_worker) {
  return [&folder, replay, uses_usual_worker](const Shader& shader) {
    process::WorkerClient own;
    return process::ask(replay.isolation, FindHints{folder, shader, replay},
                        uses_usual_worker ? process::WorkerClient::usual() : own);
  };
}

}  // namespace vkr
