#include "replay/find/export/exported_findings.h"

#include "common/os/signals.h"
#include "replay/check/sanitize/find_faults.h"

namespace vkr {

ExportedFindings sanitize_for_export(const CaptureFolder& folder, const CaptureFolder& original,
                                     const ReplayOptions& replay) try {
  VariantMaker maker(folder, replay.compiler);
  if (has_source(original)) maker.use_source(load_source(original));
  SanitizeResult result = find_faults(folder, maker, {.replay = replay});
  if (!result.checks) result.not_checked.push_back(result.checks.why_not);
  return {std::move(result.findings), std::move(result.not_checked)};
} catch (const Error& error) {
  os::throw_if_interrupted();
  return {.not_checked = {error.what()}};
}

bool is_same_fault(const ReportedFinding& a, const ReportedFinding& b) {
  // Zeros make faults of their own, such as a division by 0, so the line must stay too.
  return a.kind == b.kind && a.subject == b.subject && a.permitted == b.permitted &&
         a.place.file == b.place.file && a.place.line == b.place.line &&
         (!a.subject.empty() || without_digits(a.message) == without_digits(b.message));
}

std::string exported_finding_line(const ReportedFinding& finding) {
  std::string text = name_of(finding.kind);
  if (finding.permitted) text += " (permitted)";
  if (finding.place.line) text += strf(": {}:{}", finding.place.file, *finding.place.line);
  text += ": " + finding.message;
  if (finding.invocation) text += strf(" (invocation {})", groups_text(*finding.invocation));
  if (finding.other && finding.other->place.line)
    text += strf("; the other access is at {}:{}", finding.other->place.file,
                 *finding.other->place.line);
  return text;
}

std::vector<std::string> exported_finding_lines(const ExportedFindings& found) {
  std::vector<std::string> lines;
  lines.reserve(found.findings.size() + found.not_checked.size());
  for (const ReportedFinding& finding : found.findings)
    lines.push_back(exported_finding_line(finding));
  for (const std::string& what : found.not_checked) lines.push_back("not checked: " + what);
  if (lines.empty()) lines.emplace_back("No fault, on these inputs.");
  return lines;
}

}  // namespace vkr
