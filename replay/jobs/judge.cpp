#include "replay/jobs/judge.h"

#include "replay/jobs/other_inputs.h"

namespace vkr {
namespace {

constexpr const char* kUnreachedEdit =
    "the edit was not tested, because this dispatch does not run the code that it changes";

}  // namespace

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
    variant.findings.insert(variant.findings.end(), found.findings.begin(), found.findings.end());
    variant.notes.add(found.notes);
    if (!found.findings.empty()) variant.judgement.status = VariantStatus::kSuspect;
  }
}

}  // namespace vkr
