// Runs variants beside the captured shader on inputs that are derived from the capture, to find
// edits that are right only on the captured input.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/model/finding.h"
#include "replay/worker/options.h"

namespace vkr {

struct OtherInputsOptions {
  ReplayOptions replay;
  CheckOptions check;
  std::set<uint32_t> fixed_push_offsets;  // See JudgingOptions.
};

struct OtherInputsResult {
  std::vector<ReportedFinding> findings;
  uint64_t inputs = 0;             // The number of inputs on which the variant was compared.
  std::vector<std::string> notes;  // What could not be varied, and why.
  // At most one of these two is set. They say why the comparison did not end or tried nothing, and
  // why none is needed.
  std::string failure;
  std::string not_applicable;

  // Set if the variant's code differs only where none of the inputs leads.
  std::optional<SourcePlace> unreached_edit;
  bool is_edit_a_deletion = false;  // The place is then one in the captured shader.
  // The same two, for the question whether an input leads there.
  std::string edit_failure;
  std::string edit_not_applicable;
};

// Returns one result for each variant. The variants must have passed the check on the captured
// inputs. This sends its own requests to a worker, and throws only if it is interrupted.
std::vector<OtherInputsResult> check_other_inputs(const CaptureFolder& folder,
                                                  const Shader& captured,
                                                  const std::vector<const Shader*>& variants,
                                                  const OtherInputsOptions& options);

}  // namespace vkr
