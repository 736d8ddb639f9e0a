#include "replay/report/sanitize_text.h"

#include <algorithm>
#include <functional>

#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string label_of_finding(const ReportedFinding& finding) {
  if (!finding.permitted) return name_of(finding.kind);
  return finding.kind == FindingKind::kRange ? "permitted by robust buffer access" : "permitted";
}

std::string one_sanitize_text(const SanitizeResult& result) {
  std::string text = instrumented_heading(result);
  size_t faults = 0;
  for (const ReportedFinding& finding : result.findings) {
    faults += finding.permitted ? 0 : 1;
    text += strf("{}: {}\n", label_of_finding(finding), finding_line(finding));
  }
  if (faults > 0)
    text += strf("{}.\n", count_text(faults, "fault"));
  else
    text += strf("No fault in {}, on these inputs.\n",
                 count_text(result.checks.value.value_or(0), "check"));
  for (const std::string& what : result.not_checked) text += strf("not checked: {}\n", what);
  return text + note_lines(result.notes);
}

}  // namespace

std::string sanitize_text(const PerCapture<SanitizeResult>& result) {
  const SanitizeResult first = result.entries.at(0).result.value_or(SanitizeResult());
  if (first.variant.empty() &&
      std::ranges::any_of(first.findings, std::not_fn(&ReportedFinding::permitted)))
    return each_capture(result, one_sanitize_text) +
           "`show` prints the inputs, `source` gives the shader to mend, and `export` writes a bug "
           "report.\n" +
           next_line("show", result.path);
  return each_capture(result, one_sanitize_text) +
         next_line(first.variant.empty() ? "branches" : "compare", result.path,
                   {first.variant, first.tolerance});
}

}  // namespace vkr::report
