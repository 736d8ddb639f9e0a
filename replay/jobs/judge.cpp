#include "replay/jobs/judge.h"

#include "common/os/signals.h"
#include "replay/jobs/other_inputs.h"
#include "replay/jobs/run_checks.h"

namespace vkr {
namespace {

constexpr const char* kUnreachedEdit =
    "the edit was not tested, because this dispatch does not run the code that it changes";

void add_findings(const VariantToJudge& variant, const std::vector<ReportedFinding>& found) {
  variant.findings.insert(variant.findings.end(), found.begin(), found.end());
  if (!found.empty()) variant.judgement.status = VariantStatus::kSuspect;
}

void add_new_faults(const CaptureFolder& folder, const Shader& captured,
                    const std::vector<VariantToJudge>& variants, const ChecksOptions& options) {
  // The captured shader is checked only if a variant has a fault.
  std::optional<ChecksResult> of_captured;
  for (const VariantToJudge& variant : variants) {
    if (is_same_dispatch(variant.shader, captured)) continue;
    try {
      const ChecksResult result = run_checks(folder, variant.shader, options);
      variant.notes.add(result.not_checked);
      if (new_findings(result.findings, {}).empty()) continue;
      if (!of_captured) of_captured = run_checks(folder, captured, options);
      add_findings(variant, new_findings(result.findings, of_captured->findings));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      variant.notes.add(strf("the checks of `sanitize` could not be completed: {}", error.what()));
    }
  }
}

}  // namespace

void judge_in_depth(const CaptureFolder& folder, const Shader& captured,
                    const std::vector<VariantToJudge>& variants, const ReplayOptions& replay,
                    const CheckOptions& check, const JudgingOptions& options, Notes& notes) {
  if (variants.empty()) return;
  if (options.quick) {
    notes.add("--quick was given, so variants were checked only on the captured inputs");
    for (const VariantToJudge& variant : variants)
      variant.judgement.other_inputs = NotMeasured{"--quick was given"};
    return;
  }
  std::vector<const Shader*> shaders;
  for (const VariantToJudge& variant : variants) shaders.push_back(&variant.shader);
  const std::vector<OtherInputsResult> results =
      check_other_inputs(folder, captured, shaders, replay, check);
  for (size_t i = 0; i < variants.size(); ++i) {
    const VariantToJudge& variant = variants[i];
    OtherInputsResult found = results[i];
    if (found.unreached_edit && found.findings.empty()) {
      if (options.among_other_shapes)
        variant.notes.add(kUnreachedEdit);
      else
        found.findings.push_back(
            {FindingKind::kUntested,
             strf("{}. Capture a dispatch that does, such as one of another size", kUnreachedEdit),
             *found.unreached_edit});
    }
    variant.judgement.other_inputs = found.inputs;
    add_findings(variant, found.findings);
    variant.notes.add(found.notes);
  }
  add_new_faults(folder, captured, variants, {replay, check, CheckDepth::kVariant});
}

ExitStatus withhold_ok_after_gpu_loss(Judgement& judgement, OutputCheck& check,
                                      const process::Isolation& isolation) {
  if (judgement.status != VariantStatus::kOk || process::gpu_loss(isolation).empty()) return kFine;
  judgement.status = VariantStatus::kNotChecked;
  check.reason = "it is right on the captured inputs, but the GPU was lost before its checks ended";
  return kCouldNot;
}

}  // namespace vkr
