// The one word on a variant that users and searches act on.
#pragma once

#include "replay/results/finding.h"
#include "replay/results/output_check.h"

namespace vkr {

// From best to worst.
enum class VariantStatus { kOk, kSuspect, kNotChecked, kFailed, kWrong };

inline EnumNames names_of(VariantStatus) {
  return {"ok", "suspect", "not-checked", "failed", "wrong"};
}

// `has_new_findings` says that the variant has findings that the captured shader has not.
VariantStatus status_of(const OutputCheck& check, const std::optional<Failure>& error,
                        bool has_new_findings);

// The faults among `findings` that `captured` lacks. Lines and numbers are ignored, since an edit
// moves them.
std::vector<ReportedFinding> new_findings(std::vector<ReportedFinding> findings,
                                          const std::vector<ReportedFinding>& captured);

struct Judgement {
  VariantStatus status = VariantStatus::kNotChecked;
  // On how many inputs beyond the captured one the variant was compared with the captured shader.
  Measured<uint64_t> other_inputs;

  // A result of a release that stored no status gets `otherwise`.
  void fields(Fields& f, VariantStatus otherwise);
};

}  // namespace vkr
