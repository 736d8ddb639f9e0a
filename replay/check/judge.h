// The checks that go beyond the captured inputs, for variants that are right on those.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/model/judgement.h"
#include "replay/worker/options.h"

namespace vkr {

struct JudgingOptions {
  bool quick = false;   // Leave out the other inputs and the checks of `sanitize`.
  bool strict = false;  // A suspect variant gives exit status 1, and one that is not checked 3.
  // The variant is judged on other captures too. An edit that this one does not run is then only a
  // note.
  bool among_other_shapes = false;
  // Derived inputs leave a push constant as it was captured if any of its bytes has such an offset.
  // This is for a variant that is valid only under conditions on those constants.
  std::set<uint32_t> fixed_push_offsets;
};

// A variant that has passed the output check, and the parts of its result that judging changes.
struct VariantToJudge {
  const Shader& shader;
  Judgement& judgement;
  std::vector<ReportedFinding>& findings;
  Notes& notes;
};

// Compares each variant with the captured shader on inputs derived from the capture, and runs the
// checks of `sanitize` on it. This records the checks `other-inputs`, `edit-coverage` and
// `sanitize`, and adds their findings. With --quick, `notes` says what is left out.
void judge_in_depth(const CaptureFolder& folder, const Shader& captured,
                    const std::vector<VariantToJudge>& variants, const ReplayOptions& replay,
                    const CheckOptions& check, const JudgingOptions& options, Notes& notes);

// Records those three checks as not applicable, because they were left out on purpose.
void leave_out_deeper_checks(Judgement& judgement, const std::string& reason);

// No variant is `ok` once the GPU is lost, since any of its runs may have been cut short. Returns
// the exit status.
ExitStatus withhold_ok_after_gpu_loss(Judgement& judgement, const process::Isolation& isolation);

inline ExitStatus strict_exit_status(const Judgement& judgement, const JudgingOptions& options) {
  if (!options.strict) return kFine;
  if (judgement.status == VariantStatus::kNotChecked) return kCouldNot;
  return judgement.status == VariantStatus::kSuspect ? kDiffers : kFine;
}

}  // namespace vkr
