// Runs the checks of `sanitize` on a shader, in a worker.
#pragma once

#include "replay/check/output/instrumented_output.h"
#include "replay/check/sanitize/shader_check.h"

namespace vkr {

struct ChecksOptions {
  ReplayOptions replay;
  CheckOptions check;
  CheckDepth depth = CheckDepth::kFull;
  // If set, the output of the shader whose indices are checked is checked too.
  std::optional<InstrumentedOutputOptions> output;
};

struct ChecksResult {
  std::vector<ReportedFinding> findings;
  std::vector<std::string> not_checked;
  // An entry of `not_checked` that is about a check which crashed or could not run, if there is
  // one.
  std::string failure;
  uint64_t places = 0;
  // A workgroup waits without end on this device, so no other check was run, nor that of the
  // output.
  bool hangs = false;
  std::optional<InstrumentedResult> output;  // If ChecksOptions::output asks for it.

  void add(const ChecksResult& other);
};

// A check that fails is listed in `not_checked`. This throws if the shader cannot be run at all.
ChecksResult run_checks(const CaptureFolder& folder, const Shader& shader,
                        const ChecksOptions& options);

}  // namespace vkr
