// Runs variants beside the captured shader on inputs that are derived from the capture, to find
// edits that are right only on the captured input.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/engine/options.h"
#include "replay/results/finding.h"

namespace vkr {

struct OtherInputsResult {
  std::vector<ReportedFinding> findings;
  uint64_t inputs = 0;             // The number of inputs on which the variant was compared.
  std::vector<std::string> notes;  // What could not be varied, and why.
  // Set if the variant's code differs only where none of the inputs leads.
  std::optional<SourcePlace> unreached_edit;
};

// Returns one result for each variant. The variants must have passed the check on the captured
// inputs. This starts its own child processes, and throws only if it is interrupted.
std::vector<OtherInputsResult> check_other_inputs(const CaptureFolder& folder,
                                                  const Shader& captured,
                                                  const std::vector<const Shader*>& variants,
                                                  const ReplayOptions& replay,
                                                  const CheckOptions& check);

}  // namespace vkr
