// Runs the checks of `sanitize` on a shader, in child processes.
#pragma once

#include "replay/engine/options.h"
#include "replay/results/instrumented.h"
#include "replay/sanitize/shader_check.h"

namespace vkr {

struct ChecksOptions {
  ReplayOptions replay;
  CheckOptions check;
  CheckDepth depth = CheckDepth::kFull;
  // If set, the child process calls this with the shader whose indices are checked. If the plain
  // shader has crashed, it is left out, and the indices are kept within their bounds.
  std::function<InstrumentedResult(Replayer&, const InstrumentedAndPlain&)> check_output;
};

struct ChecksResult {
  std::vector<ReportedFinding> findings;
  std::vector<std::string> not_checked;
  // An entry of `not_checked` that is about a check which crashed or could not run, if there is
  // one.
  std::string failure;
  uint64_t places = 0;
  std::optional<InstrumentedResult> output;  // What ChecksOptions::check_output returned.

  void add(const ChecksResult& other);
  void fields(Fields& f) {
    f.key("findings", findings);
    f.key("not_checked", not_checked);
    f.key("failure", failure);
    f.key("places", places);
    f.key("output", output);
  }
};

// A check that fails is listed in `not_checked`. This throws if the shader cannot be run at all.
ChecksResult run_checks(const CaptureFolder& folder, const Shader& shader,
                        const ChecksOptions& options);

}  // namespace vkr
