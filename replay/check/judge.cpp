#include "replay/check/judge.h"

#include "common/os/signals.h"
#include "replay/check/inputs/other_inputs.h"
#include "replay/check/sanitize/run_checks.h"

namespace vkr {
namespace {

// What one check has learnt of a variant.
struct Evidence {
  std::vector<ReportedFinding> findings;
  std::string failure;  // Why the check did not reach its end.
  std::vector<std::string> left_out;
};

void record_evidence(const VariantToJudge& variant, CheckName name, const Evidence& evidence,
                     const std::string& if_passed) {
  variant.findings.insert(variant.findings.end(), evidence.findings.begin(),
                          evidence.findings.end());
  variant.notes.add(evidence.left_out);
  if (!evidence.failure.empty()) variant.notes.add(evidence.failure);
  if (!evidence.findings.empty())
    variant.judgement.record({name, Outcome::kFound, evidence.findings[0].message});
  else if (!evidence.failure.empty())
    variant.judgement.record({name, Outcome::kFailed, evidence.failure});
  else if (!evidence.left_out.empty())
    variant.judgement.record({name, Outcome::kPartial, join(evidence.left_out, "; ")});
  else
    variant.judgement.record({name, Outcome::kPassed, if_passed});
}

void record_other_inputs(const VariantToJudge& variant, const OtherInputsResult& result) {
  variant.judgement.other_inputs = result.inputs;
  record_evidence(variant, CheckName::kOtherInputs, {result.findings, result.failure, result.notes},
                  "it matches the captured shader on " + count_text(result.inputs, "other input"));
  if (result.not_applicable.empty() || !result.findings.empty()) return;
  variant.judgement.record(
      {CheckName::kOtherInputs, Outcome::kNotApplicable, result.not_applicable});
}

void record_edit_coverage(const VariantToJudge& variant, const OtherInputsResult& result,
                          const JudgingOptions& options) {
  if (!result.edit_not_applicable.empty())
    return variant.judgement.record(
        {CheckName::kEditCoverage, Outcome::kNotApplicable, result.edit_not_applicable});
  const std::string untested =
      strf("the edit was not tested, because this dispatch does not run the code that it {}",
           result.is_edit_a_deletion ? "deletes from the captured shader" : "changes");
  Evidence evidence{.failure = result.edit_failure};
  if (result.unreached_edit && options.among_other_shapes)
    evidence.left_out = {untested};
  else if (result.unreached_edit)
    evidence.findings = {
        {FindingKind::kUntested,
         strf("{}. Capture a dispatch that does, such as one of another size", untested),
         *result.unreached_edit}};
  record_evidence(variant, CheckName::kEditCoverage, evidence, "none of its edits went untested");
}

void record_new_faults(const CaptureFolder& folder, const Shader& captured,
                       const std::vector<const VariantToJudge*>& variants,
                       const ChecksOptions& options) {
  // The captured shader is checked only if a variant has a fault.
  std::optional<ChecksResult> of_captured;
  for (const VariantToJudge* variant : variants) {
    Evidence evidence;
    try {
      const ChecksResult result = run_checks(folder, variant->shader, options);
      evidence = {.failure = result.failure, .left_out = result.not_checked};
      if (!new_findings(result.findings, {}).empty()) {
        if (!of_captured) of_captured = run_checks(folder, captured, options);
        evidence.findings = new_findings(result.findings, of_captured->findings);
      }
    } catch (const Error& error) {
      os::throw_if_interrupted();
      evidence.failure = strf("the checks of `sanitize` could not be completed: {}", error.what());
    }
    record_evidence(*variant, CheckName::kSanitize, evidence,
                    "it has no fault that the captured shader lacks");
  }
}

}  // namespace

void leave_out_deeper_checks(Judgement& judgement, const std::string& reason) {
  for (const CheckName name :
       {CheckName::kOtherInputs, CheckName::kEditCoverage, CheckName::kSanitize})
    judgement.record({name, Outcome::kNotApplicable, reason});
  judgement.other_inputs = NotMeasured{reason};
}

void judge_in_depth(const CaptureFolder& folder, const Shader& captured,
                    const std::vector<VariantToJudge>& variants, const ReplayOptions& replay,
                    const CheckOptions& check, const JudgingOptions& options, Notes& notes) {
  std::vector<const VariantToJudge*> changed;
  std::vector<const Shader*> shaders;
  for (const VariantToJudge& variant : variants) {
    if (options.quick) {
      notes.add("--quick was given, so variants were checked only on the captured inputs");
      leave_out_deeper_checks(variant.judgement, "--quick was given");
    } else if (is_same_dispatch(variant.shader, captured)) {
      leave_out_deeper_checks(variant.judgement, "it is the captured dispatch");
      variant.judgement.other_inputs = uint64_t{0};
    } else {
      changed.push_back(&variant);
      shaders.push_back(&variant.shader);
    }
  }
  if (changed.empty()) return;
  const std::vector<OtherInputsResult> results =
      check_other_inputs(folder, captured, shaders, {replay, check, options.fixed_push_offsets});
  for (size_t i = 0; i < changed.size(); ++i) {
    record_other_inputs(*changed[i], results[i]);
    record_edit_coverage(*changed[i], results[i], options);
  }
  std::erase_if(changed, [&](const VariantToJudge* variant) {
    if (!has_same_accesses(variant->shader, captured)) return false;
    variant->judgement.record({CheckName::kSanitize, Outcome::kNotApplicable,
                               "each invocation makes the captured shader's accesses"});
    return true;
  });
  record_new_faults(folder, captured, changed, {replay, check, CheckDepth::kVariant});
}

ExitStatus withhold_ok_after_gpu_loss(Judgement& judgement, const process::Isolation& isolation) {
  if (process::gpu_loss(isolation).empty()) return kFine;
  if (judgement.status == VariantStatus::kOk)
    judgement.record({CheckName::kRun, Outcome::kFailed, "the GPU was lost before its runs ended"});
  return judgement.status == VariantStatus::kNotChecked ? kCouldNot : kFine;
}

}  // namespace vkr
