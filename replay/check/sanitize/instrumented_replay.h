// What `branches`, `sanitize` and `pgo` share: a shader with line information, and a replay of its
// instrumented form.
#pragma once

#include "common/format/selector.h"
#include "replay/check/output/instrumented_output.h"
#include "replay/source/variant.h"

namespace vkr {

struct AnalysisOptions {
  // lavapipe can take a minute to compile a large shader that is instrumented.
  static constexpr double kDefaultTimeoutS = 600;

  VariantSpec variant;
  ReplayOptions replay{.isolation = {.timeout_s = kDefaultTimeoutS}};
  CheckOptions check;
  bool use_source = true;  // Compile the capture's source, to get line information.
  bool overhead = false;

  InstrumentedOutputOptions output_check() const { return {!variant.empty(), overhead}; }
};

struct AnalysisRequest : AnalysisOptions {
  Path path;
  Selector selector;  // Chooses among the captures of a set.
};

// The shader to analyse. Where there is source, it is compiled with line information.
Shader shader_to_analyse(VariantMaker& maker, const AnalysisOptions& options);

// Copies what check_instrumented_output() found into `result`.
void take_output_check(InstrumentedResult& result, const InstrumentedResult& checked);

// Replays `instrumented` in a worker, and returns its report buffer. It also fills in
// `result`.
Words replay_instrumented(const CaptureFolder& folder, const Shader& plain,
                          const InstrumentedShader& instrumented, const AnalysisOptions& options,
                          InstrumentedResult& result);

}  // namespace vkr
