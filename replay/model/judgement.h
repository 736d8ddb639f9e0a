// The checks of a variant, and the status that follows from them. Users and searches act on that.
#pragma once

#include "replay/model/finding.h"
#include "replay/model/output_check.h"

namespace vkr {

// From best to worst.
enum class VariantStatus { kOk, kSuspect, kNotChecked, kFailed, kWrong };

inline EnumNames names_of(VariantStatus) {
  return {"ok", "suspect", "not-checked", "failed", "wrong"};
}

// In the order in which they run.
enum class CheckName {
  kRun,
  kOutput,
  kRules,
  kOtherInputs,
  kEditCoverage,
  kSanitize,
  kSizes,
  kDispatches
};

inline EnumNames names_of(CheckName) {
  return {"run",           "output",   "rules", "other-inputs",
          "edit-coverage", "sanitize", "sizes", "dispatches"};
}

enum class Outcome {
  kNotApplicable,  // There was nothing to check, or the user left the check out.
  kPassed,
  kPartial,  // It found nothing, but left something out.
  kFound,    // It found something against the variant.
  kFailed    // It should have run, and did not reach a result.
};

inline EnumNames names_of(Outcome) {
  return {"not-applicable", "passed", "partial", "found", "failed"};
}

struct VariantCheck {
  CheckName name = CheckName::kRun;
  Outcome outcome = Outcome::kFailed;
  std::string reason;

  void fields(Fields& f);
};

// The faults among `findings` that `captured` lacks. Lines and numbers are ignored, since an edit
// moves them.
std::vector<ReportedFinding> new_findings(std::vector<ReportedFinding> findings,
                                          const std::vector<ReportedFinding>& captured);

struct Judgement {
  // Do not assign these two: the functions below keep the status in line with the checks. A result
  // of a release that stored no checks has only a status.
  VariantStatus status = VariantStatus::kNotChecked;
  std::vector<VariantCheck> checks;
  // On how many inputs beyond the captured one the variant was compared with the captured shader.
  Measured<uint64_t> other_inputs;

  // The checks `run` and `output`.
  static Judgement of(const OutputCheck& check, const std::optional<Failure>& error);

  // Adds the check, in place of an earlier one of the same name.
  void record(const VariantCheck& check);
  // Records the check `rules`, given the broken rules that the captured shader does not break.
  void record_rules(const std::vector<ReportedFinding>& broken);
  // Takes in the same variant's judgement on another dispatch. Each check keeps its worst outcome.
  void merge(const Judgement& other);
  // The reason of the first check that failed, or an empty string.
  std::string why_not_checked() const;

  // A result of a release that stored no status gets `otherwise`.
  void fields(Fields& f, VariantStatus otherwise);
};

}  // namespace vkr
