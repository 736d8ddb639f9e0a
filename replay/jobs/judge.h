// The checks that go beyond the captured inputs, for variants that are right on those.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/engine/options.h"
#include "replay/results/judgement.h"

namespace vkr {

struct JudgingOptions {
  bool quick = false;   // Leave out the other inputs and the checks of `sanitize`.
  bool strict = false;  // A suspect variant gives exit status 1.
  // The variant is judged on other captures too. An edit that this one does not run is then only a
  // note.
  bool among_other_shapes = false;
};

// A variant that has passed the output check, and the parts of its result that judging changes.
struct VariantToJudge {
  const Shader& shader;
  Judgement& judgement;
  std::vector<ReportedFinding>& findings;
  Notes& notes;
};

// Compares each variant with the captured shader on inputs derived from the capture, and runs the
// checks of `sanitize` on it. A variant that differs there, or that has a fault which the captured
// shader lacks, gets findings and becomes suspect. With --quick, `notes` says what is left out.
void judge_in_depth(const CaptureFolder& folder, const Shader& captured,
                    const std::vector<VariantToJudge>& variants, const ReplayOptions& replay,
                    const CheckOptions& check, const JudgingOptions& options, Notes& notes);

// After a loss of the GPU, a variant's checks are incomplete. This turns the status `ok` into
// `not-checked` then, and returns the exit status.
ExitStatus withhold_ok_after_gpu_loss(Judgement& judgement, OutputCheck& check,
                                      const process::Isolation& isolation);

inline ExitStatus strict_exit_status(const Judgement& judgement, const JudgingOptions& options) {
  return options.strict && judgement.status == VariantStatus::kSuspect ? kDiffers : kFine;
}

}  // namespace vkr
