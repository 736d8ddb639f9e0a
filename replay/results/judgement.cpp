#include "replay/results/judgement.h"

#include <algorithm>
#include <set>

namespace vkr {

VariantStatus status_of(const OutputCheck& check, const std::optional<Failure>& error,
                        bool has_new_findings) {
  if (error) return VariantStatus::kFailed;
  if (check.verdict == OutputVerdict::kDiffers) return VariantStatus::kWrong;
  if (!check.passed()) return VariantStatus::kNotChecked;
  return has_new_findings ? VariantStatus::kSuspect : VariantStatus::kOk;
}

bool has_new_findings(const std::vector<ReportedFinding>& findings,
                      const std::vector<ReportedFinding>& captured) {
  std::set<std::pair<FindingKind, std::string>> known;
  for (const ReportedFinding& finding : captured)
    known.emplace(finding.kind, without_digits(finding.message));
  return std::ranges::any_of(findings, [&](const ReportedFinding& finding) {
    return !finding.permitted && !known.contains({finding.kind, without_digits(finding.message)});
  });
}

void Judgement::fields(Fields& f, VariantStatus otherwise) {
  if (f.reads()) status = otherwise;
  f.key_or_default("status", status);
  f.key_if_asked_for("other_inputs", other_inputs);
}

}  // namespace vkr
