#include "replay/report/check_text.h"

#include <algorithm>

#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string entry_verdict(const CheckEntry& entry) {
  if (entry.check.passed() && entry.judgement.status == VariantStatus::kNotChecked)
    return name_of(VariantStatus::kNotChecked);
  return name_of(entry.check.verdict) +
         (entry.judgement.status == VariantStatus::kSuspect ? " but suspect" : "");
}

// A row for each capture, and a column for each driver. A legend above it names the drivers.
std::string verdict_table(const std::vector<CheckEntry>& entries, bool from_build) {
  std::vector<std::string> drivers;
  std::vector<std::string> devices;
  std::vector<Table::Row> rows;
  for (const CheckEntry& entry : entries) {
    const size_t column = std::ranges::find(drivers, entry.driver) - drivers.begin();
    if (column == drivers.size()) drivers.push_back(entry.driver);
    if (column == 0) rows.push_back({entry.capture.path});
    if (column == 0 && from_build)
      rows.back().insert(rows.back().end(), {entry.matched_by ? entry.variant : "none found",
                                             entry.matched_by.value_or("")});
    devices.resize(drivers.size());
    if (entry.device) devices[column] = device_line(*entry.device);
    rows.back().push_back(entry_verdict(entry));
  }
  Table::Row headings{"capture"};
  if (from_build) headings.insert(headings.end(), {"shader", "matched by"});
  std::string legend = entries.at(0).variant.empty() || from_build ? "" : entries[0].variant + "\n";
  for (size_t i = 0; i < drivers.size(); ++i) {
    headings.push_back(drivers.size() > 1 ? strf("driver {}", i + 1) : "verdict");
    if (drivers.size() > 1)
      legend += strf("driver {}: {}\n", i + 1, devices[i].empty() ? drivers[i] : devices[i]);
    else if (!devices[i].empty())
      legend += strf("on {}\n", devices[i]);
  }
  Table table(headings);
  for (Table::Row& row : rows) table.add(std::move(row));
  return legend + table.text();
}

}  // namespace

std::string check_entry_lines(const CheckEntry& entry) {
  std::string text = check_lines(entry.check);
  for (const ReportedFinding& finding : entry.findings)
    text += "\n" + variant_finding_line(finding);
  if (const std::string line = checks_line(entry.judgement); !line.empty()) text += "\n" + line;
  return text;
}

std::string check_text(const CheckResult& result) {
  std::string details;
  std::string next;
  std::map<std::string, size_t> counts;
  for (const CheckEntry& entry : result.entries) {
    const OutputCheck& check = entry.check;
    ++counts[entry_verdict(entry)];
    if (check.verdict == OutputVerdict::kBitExact && check.reason.empty() &&
        entry.judgement.status == VariantStatus::kOk && entry.findings.empty() &&
        (!entry.matched_by || entry.notes.all().empty()))
      continue;
    if (next.empty() && check.verdict == OutputVerdict::kDiffers)
      next = next_line("sanitize", entry.capture.path, {entry.variant, entry.tolerance});
    details +=
        strf("\n{}{}\n{}{}", entry.capture.path, entry.driver.empty() ? "" : " on " + entry.driver,
             indented(check_entry_lines(entry)), note_lines(entry.notes));
  }
  std::vector<std::string> totals;
  for (const auto& [verdict, count] : counts) totals.push_back(strf("{} {}", count, verdict));
  if (result.unmatched && !result.unmatched->empty())
    totals.push_back(strf("no shader found for {}", join(*result.unmatched, ", ")));
  return verdict_table(result.entries, result.unmatched.has_value()) + details + "\n" +
         join(totals, ", ") + "\n" + note_lines(result.notes) + next;
}

}  // namespace vkr::report
