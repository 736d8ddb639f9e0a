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

std::vector<ReportedFinding> new_findings(std::vector<ReportedFinding> findings,
                                          const std::vector<ReportedFinding>& captured) {
  const auto key_of = [](const ReportedFinding& finding) {
    return std::pair(finding.kind,
                     finding.subject.empty() ? without_digits(finding.message) : finding.subject);
  };
  std::set<std::pair<FindingKind, std::string>> known;
  for (const ReportedFinding& finding : captured)
    if (!finding.permitted) known.insert(key_of(finding));
  std::erase_if(findings, [&](const ReportedFinding& finding) {
    return finding.permitted || known.contains(key_of(finding));
  });
  return findings;
}

void Judgement::fields(Fields& f, VariantStatus otherwise) {
  if (f.reads()) status = otherwise;
  f.key_or_default("status", status);
  f.key_if_asked_for("other_inputs", other_inputs);
}

}  // namespace vkr
