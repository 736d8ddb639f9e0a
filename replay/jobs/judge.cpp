#include "replay/jobs/judge.h"

#include "replay/jobs/other_inputs.h"

namespace vkr {

void judge_on_other_inputs(const CaptureFolder& folder, const Shader& captured,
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
    const OtherInputsResult& found = results[i];
    variant.judgement.other_inputs = found.inputs;
    variant.findings.insert(variant.findings.end(), found.findings.begin(), found.findings.end());
    variant.notes.add(found.notes);
    if (!found.findings.empty()) variant.judgement.status = VariantStatus::kSuspect;
  }
}

ExitStatus withhold_ok_after_gpu_loss(Judgement& judgement, OutputCheck& check,
                                      const process::Isolation& isolation) {
  if (judgement.status != VariantStatus::kOk || process::gpu_loss(isolation).empty()) return kFine;
  judgement.status = VariantStatus::kNotChecked;
  check.reason = "it is right on the captured inputs, but the GPU was lost before its checks ended";
  return kCouldNot;
}

}  // namespace vkr
