// Results of `profile` and `diff`.
#include <set>

#include "common/base/text.h"
#include "replay/report/phrases.h"
#include "replay/report/report.h"
#include "replay/report/table.h"

namespace vkr::report {
namespace {

std::string time_or_none(const Json& time_ns) {
  if (time_ns.is_null()) return "-";
  return time_ns < 10 ? strf("{:.3g} ns", time_ns.get<double>()) : time_text(time_ns);
}

std::string name_of(const Json& row) {
  if (!plain(row["name"]).empty()) return row["name"];
  return row.value("label", "").empty() ? "(unnamed)" : strf("(label {})", plain(row["label"]));
}

std::string devices_line(const Json& profile) {
  std::vector<std::string> names;
  for (const Json& device : profile["devices"]) names.push_back(device_line(device));
  return join(names, " and ");
}

// What tells a row from the others of its pipeline and grid.
std::string difference_of(const Json& row, const Json& rows) {
  if (row["push_constants"].is_null() && row["sizes_bytes"].is_null())
    return row["push_kinds"] > 1 ? strf("{} kinds", plain(row["push_kinds"])) : "";
  const std::string pushed = plain(row["push_constants"], "");
  std::set<size_t> words;
  std::set<size_t> sizes;
  for (const Json& other : rows) {
    if (other["shader"] != row["shader"] || other["groups"] != row["groups"] ||
        other["specialization"] != row["specialization"])
      continue;
    const std::string theirs = plain(other["push_constants"], "");
    for (size_t at = 0; at + 8 <= std::min(pushed.size(), theirs.size()); at += 8)
      if (pushed.compare(at, 8, theirs, at, 8) != 0) words.insert(at);
    for (size_t i = 0; i < std::min(row["sizes_bytes"].size(), other["sizes_bytes"].size()); ++i)
      if (row["sizes_bytes"][i] != other["sizes_bytes"][i]) sizes.insert(i);
  }
  constexpr size_t kShown = 3;
  std::vector<std::string> parts;
  for (const size_t at : words)
    if (parts.size() < kShown)
      parts.push_back(strf("push {}={}", at / 2, bits_of(*from_hex(pushed.substr(at, 8)))));
  for (const size_t i : sizes)
    if (parts.size() < 2 * kShown) parts.push_back(size_text(row["sizes_bytes"][i]));
  return join(parts, ", ");
}

// A spreadsheet would run a cell that starts like a formula.
std::string csv_cell(const Json& value) {
  if (!value.is_string()) return plain(value, "");
  const std::string text = printable(value.get<std::string>());
  const bool formula =
      !trim(text).empty() && std::string_view("=+-@").find(trim(text)[0]) != std::string_view::npos;
  return strf("\"{}{}\"", formula ? "'" : "", replace_all(text, "\"", "\"\""));
}

std::string outliers_text(const char* heading, const Json& pairs, const char* key) {
  Table table({"name", "groups", ">count", ">A", ">B", ">B/A"});
  for (const Json& pair : pairs) {
    const Json& a = pair["a"];
    const Json& b = pair["b"];
    const auto both = [](const std::string& x, const std::string& y) {
      return x == y ? x : strf("{} -> {}", x, y);
    };
    const auto grids = [](const Json& side) {
      return side["rows"] == 1 ? grid(side["groups"]) : strf("{} grids", plain(side["rows"]));
    };
    table.add({plain(a["name"]).empty() ? a["shader"] : a["name"], both(grids(a), grids(b)),
               both(plain(a["count"]), plain(b["count"])), time_or_none(a[key]),
               time_or_none(b[key]), strf("{:.3f}", pair["ratio"].get<double>())});
  }
  return strf("\n{}\n{}", heading,
              table.empty() ? "  none beyond the threshold\n" : table.text("  "));
}

}  // namespace

std::string profile_text(const Json& result, size_t shown) {
  const Json& rows = result["dispatches"];
  Table table({">#", ">share", ">total", ">count", ">median", ">spread", ">an invocation", "shader",
               "groups", ">occurrence", "name", ""});
  bool hides_kinds = false;
  for (size_t i = 0; i < std::min(shown, rows.size()); ++i) {
    const Json& row = rows[i];
    hides_kinds = hides_kinds || row["push_kinds"] > 1;
    table.add({strf("{}", i + 1), percent(row["share"]), time_or_none(row["total_ns"]),
               plain(row["count"]), time_or_none(row["median_ns"]), percent(row["spread"]),
               time_or_none(row["ns_per_invocation"]), plain(row["shader"]).substr(0, 8),
               grid(row["groups"]), plain(row["occurrence"]), name_of(row),
               difference_of(row, rows)});
  }
  std::string text = strf("{} on {}; {} of GPU time ({})\n\n{}",
                          count_text(result["count"], "dispatch"), devices_line(result),
                          time_or_none(result["total_ns"]), plain(result["mode"]), table.text());
  if (rows.size() > shown) text += strf("and {} more; --count shows them\n", rows.size() - shown);
  if (hides_kinds) text += "Kinds differ in their push constants; --split push tells them apart.\n";
  text += note_lines(result);
  if (!rows.empty() && !rows[0]["capture"].is_null())
    text +=
        strf("Next, for row 1, and likewise by any row's shader, groups and occurrence:\n  {}\n",
             plain(rows[0]["capture"]));
  return text;
}

std::string profile_csv(const Json& result) {
  const std::vector<std::string> keys{
      "name",           "label",       "shader",   "groups_x",    "groups_y",
      "groups_z",       "count",       "total_ns", "share",       "median_ns",
      "spread",         "min_ns",      "max_ns",   "invocations", "ns_per_invocation",
      "push_constants", "sizes_bytes", "capture"};
  std::string text = join(keys, ",") + "\r\n";
  for (Json row : result["dispatches"]) {
    row.update({{"groups_x", row["groups"][0]},
                {"groups_y", row["groups"][1]},
                {"groups_z", row["groups"][2]}});
    if (!row["sizes_bytes"].is_null()) row["sizes_bytes"] = plain(row["sizes_bytes"]);
    std::vector<std::string> cells;
    for (const std::string& key : keys) cells.push_back(csv_cell(row[key]));
    text += join(cells, ",") + "\r\n";
  }
  return text;
}

std::string diff_text(const Json& result) {
  Table sides;
  for (const auto& [key, name] : {std::pair("a", "A"), std::pair("b", "B")})
    sides.add({name, result[key]["path"], time_or_none(result[key]["total_ns"]),
               devices_line(result[key])});
  std::string text =
      sides.text() + outliers_text("By total time", result["by_total"], "total_ns") +
      outliers_text("By time a dispatch", result["by_dispatch"], "dispatch_ns") +
      outliers_text("By time an invocation", result["by_invocation"], "invocation_ns");
  for (const auto& [key, name] : {std::pair("only_in_a", "A"), std::pair("only_in_b", "B")}) {
    Table table;
    for (const Json& row : result[key])
      table.add({plain(row["name"]).empty() ? row["shader"] : row["name"], grid(row["groups"]),
                 time_or_none(row["total_ns"])});
    if (!table.empty()) text += strf("\nOnly in {}\n{}", name, table.text("  "));
  }
  return text + note_lines(result);
}

}  // namespace vkr::report
