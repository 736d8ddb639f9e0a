#include "replay/model/comparison.h"

namespace vkr {

void MeasuredShader::fields(Fields& f) {
  f.key("check", check);
  f.key("time_ns", time);
  compiled.fields(f);
  f.key_or_default("findings", findings);
}

void ReportedHint::fields(Fields& f) {
  f.key("hint", kind);
  f.key_or_null("attribute", attribute);
  place.fields(f);
  f.key("block", block);
  f.key("reason", reason);
}

void TimeInSequence::fields(Fields& f) {
  f.key("steps", steps);
  f.key("captured_ns", captured_ns);
  speed.fields(f);
  f.key("scale", scale);
  f.key_or_default("like_steps", like_steps);
}

void VariantResult::fail(const Failure& failure) {
  unsure_cause = UnsureCause::kNotRun;
  check = OutputCheck::not_checked(name_of(UnsureCause::kNotRun));
  error = failure;
  judgement = Judgement::of(check, error);
}

void VariantResult::fields(Fields& f) {
  f.key("label", label);
  f.key_or_null("shader", shader);
  f.key_or_default("rewrites", rewrites);
  notes.fields(f);
  speed.fields(f);
  f.key("reason", unsure_cause);
  MeasuredShader::fields(f);
  f.key_if_set("in_sequence", in_sequence);
  f.key_if_set("rounds", rounds);
  f.key_if_set("error", error);
  Judgement of_old_release = Judgement::of(check, error);
  of_old_release.record_rules(findings);
  judgement.fields(f, of_old_release.status);
  f.key_if_asked_for("within_limit", within_limit);
  f.key_if_set("parameters", parameters);
  f.key_if_set("hints", hints);
}

void Comparison::fields(Fields& f) {
  capture.fields(f);
  f.key("device", device);
  f.key("baseline", baseline);
  notes.fields(f);
  timing.fields(f);
  f.key_or_default("tolerance", tolerance);
  f.key("variants", variants);
  f.key_if_set("history", history_number);
  f.key_if_set("stopped", stopped);
}

void Prediction::fields(Fields& f) {
  f.key("label", label);
  f.key("time_ratio", time_ratio);
  f.key("interval", interval);
  f.key("share", share);
  f.key("uncaptured_share", uncaptured_share);
  f.key_or_default("time_ratio_alone", time_ratio_alone);
}

void CompareResult::fields(Fields& f) {
  PerCapture::fields(f);
  f.key_or_default("predictions", predictions);
  f.key_if_set("isa_file", isa_file);
}

void TuneResult::fields(Fields& f) {
  Comparison::fields(f);
  f.key("exhaustive", exhaustive);
  f.key("resumed", resumed);
  f.key_or_null("winner", winner);
  f.key("candidates", candidates);
}

void PgoWinner::fields(Fields& f) {
  f.key("spirv", spirv);
  f.key("hints", hints);
}

void PgoResult::fields(Fields& f) {
  Comparison::fields(f);
  f.key("check", check);
  f.key("winner", winner);
  f.key("candidates", candidates);
  f.key("withheld", withheld);
  f.key("untried", untried);
}

}  // namespace vkr
