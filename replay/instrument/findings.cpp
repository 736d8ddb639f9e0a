#include "replay/instrument/findings.h"

#include <algorithm>

#include "common/os/files.h"
#include "replay/model/private_text.h"

namespace vkr {

SourcePlace source_place(const spirv::SourceLine& where) {
  if (where.line == 0) return {};
  return {Path(where.file).lexically_normal().string(), where.line};
}

std::vector<ReportedFinding> report_findings(const std::vector<Finding>& findings) {
  std::vector<ReportedFinding> all;
  std::map<std::tuple<std::string, spirv::SourceLine, spirv::SourceLine>, size_t> indices;
  for (const Finding& finding : findings) {
    // Unrolled copies of a line differ only in the numbers of their messages.
    const std::string wording =
        finding.where.line != 0 ? without_digits(finding.message) : finding.message;
    const auto [index, is_new] = indices.try_emplace(
        {wording, finding.where, finding.other_where.value_or(spirv::SourceLine())}, all.size());
    if (is_new)
      all.push_back({finding.kind, finding.message, source_place(finding.where),
                     finding.kind == FindingKind::kIndex ? finding.value : std::nullopt,
                     finding.limit, finding.invocation, std::nullopt, finding.permitted, "",
                     finding.subject});
    if (is_new && finding.other_where)
      all.back().other = {source_place(*finding.other_where), finding.other_invocation};
    std::optional<uint64_t>& count = all[index->second].count;
    if (finding.count != 0) count = count.value_or(0) + finding.count;
  }
  return all;
}

std::string first_difference_text(const OutputCheck& check) {
  const auto mismatch = std::ranges::find_if(
      check.mismatches, [](const Mismatch& one) { return !one.difference.tolerated; });
  if (mismatch == check.mismatches.end()) return check.reason;
  // The first element that differs may be within the tolerance, or differ only in a zero's sign.
  return strf(
      "{} of {} elements of {}{} differ{}", mismatch->difference.differing,
      mismatch->difference.compared,
      binding_text(mismatch->set.value_or(kAddressedSet), mismatch->binding, mismatch->element),
      mismatch->name.empty() ? "" : strf(" ({})", mismatch->name),
      output_values_text(mismatch->worst.index, mismatch->worst.actual, mismatch->worst.expected));
}

}  // namespace vkr
