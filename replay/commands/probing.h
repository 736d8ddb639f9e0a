// What `branches`, `sanitize` and `pgo` share: a shader with its lines, and an instrumented run.
#pragma once

#include "common/format/selector.h"
#include "replay/commands/result.h"
#include "replay/engine/options.h"
#include "replay/instrument/rules.h"
#include "replay/variant/variant.h"

namespace vkr {

struct ProbeRequest {
  Path path;
  VariantSpec variant;
  ReplayOptions replay;
  CheckOptions check;
  bool use_source = true;
  bool overhead = false;
  Selector selector;  // Among the captures of a set.
};

// The shader to look into: compiled with lines where there is source.
Shader make_subject(VariantMaker& maker, const ProbeRequest& request);

// Runs `probed`, which was made from `subject`, and returns its report. Sets "device", "check" and
// "notes" in `json`, and "overhead" if that is asked for. A subject that is not safe is known to
// crash.
Words run_probed(const CaptureFolder& folder, const Shader& subject,
                 const InstrumentedShader& probed, const ProbeRequest& request, Json& json,
                 bool subject_is_safe = true);

// "file" and "line", or nulls.
Json line_json(const spirv::SourceLine& where);
// Those that say the same of one line are one.
Json findings_json(const std::vector<Finding>& findings);

}  // namespace vkr
