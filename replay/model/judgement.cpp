#include "replay/model/judgement.h"

#include <algorithm>
#include <set>

namespace vkr {
namespace {

// The one rule for a status. A variant has the worst status that any of its checks gives.
VariantStatus status_of(const VariantCheck& check) {
  if (check.outcome == Outcome::kFailed) return VariantStatus::kNotChecked;
  if (check.outcome != Outcome::kFound) return VariantStatus::kOk;
  if (check.name == CheckName::kRun) return VariantStatus::kFailed;
  return check.name == CheckName::kOutput ? VariantStatus::kWrong : VariantStatus::kSuspect;
}

}  // namespace

void VariantCheck::fields(Fields& f) {
  f.key("name", name);
  f.key("outcome", outcome);
  f.key("reason", reason);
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

Judgement Judgement::of(const OutputCheck& check, const std::optional<Failure>& error) {
  Judgement judgement;
  if (error) {
    judgement.record({CheckName::kRun, Outcome::kFound, error->message});
    return judgement;
  }
  if (check.runs > 0) judgement.record({CheckName::kRun, Outcome::kPassed, "it compiled and ran"});
  Outcome outcome = check.passed() ? Outcome::kPassed : Outcome::kFailed;
  if (check.verdict == OutputVerdict::kDiffers) outcome = Outcome::kFound;
  judgement.record(
      {CheckName::kOutput, outcome, check.reason.empty() ? name_of(check.verdict) : check.reason});
  return judgement;
}

void Judgement::record(const VariantCheck& check) {
  std::erase_if(checks, [&](const VariantCheck& one) { return one.name == check.name; });
  checks.insert(std::ranges::upper_bound(checks, check.name, {}, &VariantCheck::name), check);
  status = VariantStatus::kOk;
  for (const VariantCheck& one : checks) status = std::max(status, status_of(one));
}

void Judgement::record_rules(const std::vector<ReportedFinding>& broken) {
  if (broken.empty())
    record({CheckName::kRules, Outcome::kPassed, "its code breaks no further rule"});
  else
    record({CheckName::kRules, Outcome::kFound, broken[0].message});
}

void Judgement::merge(const Judgement& other) {
  const VariantStatus worst = std::max(status, other.status);
  const auto rank = [](const VariantCheck& one) { return std::pair(status_of(one), one.outcome); };
  for (const VariantCheck& check : other.checks)
    if (const auto own = std::ranges::find(checks, check.name, &VariantCheck::name);
        own == checks.end() || rank(*own) < rank(check))
      record(check);
  status = worst;
}

std::string Judgement::why_not_checked() const {
  const auto failed = std::ranges::find(checks, Outcome::kFailed, &VariantCheck::outcome);
  return failed == checks.end() ? "" : failed->reason;
}

void Judgement::fields(Fields& f, VariantStatus otherwise) {
  if (f.reads()) status = otherwise;
  f.key_or_default("status", status);
  f.key_or_default("checks", checks);
  f.key_if_asked_for("other_inputs", other_inputs);
}

}  // namespace vkr
