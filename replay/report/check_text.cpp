#include <map>

#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {

std::string check_text(const Json& result) {
  // A row for each capture, and a column for each driver.
  Table::Row drivers;
  std::vector<Table::Row> rows;
  std::string details;
  std::string next;
  std::map<std::string, size_t> counts;
  std::vector<std::string> devices;
  for (const Json& entry : result["captures"]) {
    const std::string driver = plain(entry["driver"], "verdict");
    const size_t column = std::find(drivers.begin(), drivers.end(), driver) - drivers.begin();
    if (column == drivers.size()) drivers.push_back(driver);
    if (column == 0) rows.push_back({entry["path"]});
    devices.resize(drivers.size());
    if (entry.contains("device")) devices[column] = device_line(entry["device"]);
    const Json& check = entry["check"];
    rows.back().push_back(check["verdict"]);
    ++counts[check["verdict"]];
    if (check["verdict"] == "bit-exact" && check["reason"].is_null()) continue;
    if (next.empty() && check["verdict"] == "differs")
      next = next_line("sanitize", entry, with_tolerance(entry["variant"], entry));
    Table lines;
    lines.add({check_lines(check)});
    details +=
        strf("\n{}{}\n{}{}", plain(entry["path"]), entry["driver"].is_null() ? "" : " on " + driver,
             lines.text("  "), note_lines(entry));
  }
  Table::Row headings{"capture"};
  const Json& variant = result["captures"][0]["variant"];
  std::string legend = variant.is_null() ? "" : plain(variant) + "\n";
  for (size_t i = 0; i < drivers.size(); ++i) {
    headings.push_back(drivers.size() > 1 ? strf("driver {}", i + 1) : "verdict");
    if (drivers.size() > 1)
      legend += strf("driver {}: {}\n", i + 1, devices[i].empty() ? drivers[i] : devices[i]);
    else if (!devices[i].empty())
      legend += strf("on {}\n", devices[i]);
  }
  Table table(headings);
  for (Table::Row& row : rows) table.add(std::move(row));
  std::vector<std::string> totals;
  for (const auto& [verdict, count] : counts) totals.push_back(strf("{} {}", count, verdict));
  return legend + table.text() + details + "\n" + join(totals, ", ") + "\n" + note_lines(result) +
         next;
}

}  // namespace vkr::report
