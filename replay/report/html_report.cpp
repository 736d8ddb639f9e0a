// The page of `vkreplay report`.
#include <algorithm>
#include <map>
#include <set>

#include "common/base/error.h"
#include "replay/report/html_charts.h"
#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

using Rows = std::vector<std::vector<Html>>;
constexpr size_t kMaxRows = 30;

Html faint(const std::string& text) {
  return text.empty() ? Html() : Html::tag("p", {{"class", "faint"}}, text);
}

Html folded(const std::string& summary, const Html& inside, bool open) {
  return Html::tag("details", {{"open", open ? "open" : ""}},
                   Html::tag("summary", summary) + inside);
}

Html notes_of(const Json& result) {
  Html html;
  for (const Json& note : result.value("notes", Json::array()))
    html += faint("Note: " + plain(note));
  return html;
}

Html diff_of(const Json& entry, const char* key, const std::string& summary) {
  const std::string diff = plain(entry.value(key, Json()), "");
  return diff.empty() ? Html() : folded(summary, html_diff(diff), diff.size() < 3000);
}

// Whatever there is to say beyond a row of a table.
Html details_html(const std::string& label, const Json& entry) {
  Html html;
  if (entry.contains("error")) {
    html += Html::tag("pre", plain(entry["error"]["message"]));
  } else if (entry.contains("check") && entry["check"]["verdict"] != "bit-exact") {
    html += Html::tag("pre", check_lines(entry["check"]));
    for (const Json& mismatch : entry["check"]["mismatches"]) html += mismatch_map(mismatch);
  }
  for (const Json& finding : entry.value("findings", Json::array()))
    html += Html::tag("p", {{"class", finding["permitted"] == true ? "faint" : "bad"}},
                      finding_line(finding));
  html += diff_of(entry, "isa_diff", "ISA diff") + notes_of(entry);
  return html.markup().empty() || label.empty() ? html : Html::tag("h4", label) + html;
}

Html profile_part(const Json& profile) {
  Rows rows;
  for (const Json& row : profile["dispatches"]) {
    if (rows.size() == kMaxRows) break;
    const auto time = [&](const char* key) {
      return row[key].is_null() ? "-" : time_text(row[key]);
    };
    rows.push_back({plain(row[plain(row["name"], "").empty() ? "shader" : "name"]),
                    grid(row["groups"]), plain(row["count"]), time("median_ns"), time("total_ns"),
                    percent(row["share"]),
                    row["share"].is_null() ? Html() : share_bar(row["share"])});
  }
  std::vector<std::string> devices;
  for (const Json& device : profile["devices"]) devices.push_back(device_line(device));
  return faint(strf("{} of {} on {}{}", count_text(profile["count"], "dispatch"),
                    count_text(profile["dispatches"].size(), "shape"), join(devices, " and "),
                    rows.size() < profile["dispatches"].size() ? "; the costliest" : "")) +
         html_table({"pipeline", "groups", ">count", ">median", ">total", ">share", ""}, rows);
}

Html timing_table(const std::vector<Json>& entries) {
  const Distributions distributions(entries);
  Rows rows;
  for (const Json& entry : entries) {
    const bool is_variant = entry.contains("time_ratio");
    rows.push_back({plain(entry.value("label", Json("captured"))),
                    is_variant ? html_badge(verdict_text(entry)) : Html(),
                    is_variant ? ratio_text(entry) : "",
                    is_variant ? interval_text(entry["interval"]) : "", median_text(entry),
                    distributions.chart(entry), html_badge(entry["check"]["verdict"])});
  }
  return html_table(
      {"shader", "verdict", ">ratio", ">interval", ">median", distributions.heading(), "output"},
      rows);
}

Html contest_part(const std::string& kind, const Json& result) {
  Html html = kind == "tune" ? landscape(result["candidates"]) : Html();
  if (result.contains("winner"))
    html += Html::tag("p", result["winner"].is_null()
                               ? "Nothing is clearly faster than the captured shader."
                               : "The winner, measured afresh:");
  std::vector<Json> entries =
      result[kind == "pgo" && result["winner"].is_null() ? "candidates" : "variants"];
  if (!result["baseline"].is_null()) entries.insert(entries.begin(), result["baseline"]);
  if (!entries.empty()) html += timing_table(entries);
  for (const Json& entry : entries)
    html += details_html(plain(entry.value("label", Json("captured"))), entry);
  return html + diff_of(result, "patch", "The edit") + notes_of(result);
}

Html capture_part(const Json& info) {
  const std::string there = in_application_line(info);
  return faint(strf("Captured from {} on {}.{}", plain(info["application"]["program"]),
                    device_line(info["device"]), there.empty() ? "" : " There: " + there + ".")) +
         folded("Bindings and constants", Html::tag("pre", info_text(info)), false) +
         diff_of(info, "patch", "The source as it is now");
}

Html part_of(const std::string& kind, const Json& result) {
  if (result.contains("error")) return details_html("", result);
  if (kind == "profile") return profile_part(result);
  if (kind == "info") return capture_part(result);
  if (kind == "compare" || kind == "tune" || kind == "pgo") return contest_part(kind, result);
  if (kind == "try") return Html::tag("pre", try_text(result));
  if (kind == "diff") return Html::tag("pre", diff_text(result));
  Html html;
  if (kind == "run") {
    Json entry = result;
    entry["label"] = plain(result["variant"], "captured");
    html = timing_table({entry});
  }
  if (kind == "branches") {
    for (const Json& source : result["sources"]) html += heat_listing(source, result["branches"]);
    html = folded("Invocations, share of executed instructions, and branches",
                  result["sources"].empty() ? Html::tag("pre", branches_text(result)) : html, true);
  }
  if (kind == "sanitize" && result["findings"].empty())
    html = Html::tag("p", "No fault was found.");
  return html + details_html("", result);
}

// Parts of one dispatch come together, from whichever machines.
struct Section {
  std::string heading;
  Html body;
  std::vector<std::pair<std::vector<Html>, Json>> statistics;
  Html without_statistics;
  std::map<std::string, Html> verdicts;  // By device.
};

class Page {
 public:
  void add(const std::string& kind, const std::string& origin, const Json& result) {
    static const std::map<std::string, std::string> kHeadings{{"info", ""},
                                                              {"check", ""},
                                                              {"capture", ""},
                                                              {"stats", ""},
                                                              {"profile", ""},
                                                              {"diff", ""},
                                                              {"try", ""},
                                                              {"run", "Replay"},
                                                              {"compare", "Comparison"},
                                                              {"tune", "Search"},
                                                              {"pgo", "Hints"},
                                                              {"branches", "Branches"},
                                                              {"sanitize", "Sanitizer"}};
    if (!kHeadings.contains(kind))
      throw Error::bad_input("a report has no place for a result of `{}`", kind);
    Section& section =
        section_for(result.contains("shader")
                        ? title(result)
                        : strf("{}: {}", kind, plain(result.value("path", Json(origin)))));
    const Json device = kind == "info" ? Json() : result.value("device", Json());
    const Json variant = kind == "try" ? Json() : result.value("variant", Json());
    const std::string with = variant.is_null() ? "" : ", with " + plain(variant);
    if ((kind == "check" || kind == "capture" || (kind == "run" && variant.is_null())) &&
        result.contains("check"))
      note_verdict(section, (device.is_null() ? origin : device_line(device)) + with,
                   result["check"]["verdict"]);
    if (kind == "stats" && !result.contains("error")) return add_statistics(section, result);
    const std::string where =
        origin + (device.is_null() ? "" : ", on " + device_line(device)) + with;
    if (!kHeadings.at(kind).empty())
      section.body += Html::tag("h3", kHeadings.at(kind)) +
                      faint(where + (result.contains("conditions")
                                         ? "; " + conditions_line(result["conditions"])
                                         : ""));
    section.body +=
        kind == "check" || kind == "capture" ? details_html(where, result) : part_of(kind, result);
  }

  Html html() const {
    std::vector<std::string> headings{""};
    headings.insert(headings.end(), devices_.begin(), devices_.end());
    Rows contents;
    Html body;
    for (const Section& section : sections_) {
      const std::string id = strf("part{}", contents.size() + 1);
      const Html inside = section.body + statistics_table(section) + section.without_statistics;
      contents.push_back({inside.markup().empty()
                              ? Html(section.heading)
                              : Html::tag("a", {{"href", "#" + id}}, section.heading)});
      for (const std::string& device : devices_)
        contents.back().push_back(section.verdicts.contains(device) ? section.verdicts.at(device)
                                                                    : Html());
      if (!inside.markup().empty()) body += Html::tag("h2", {{"id", id}}, section.heading) + inside;
    }
    return html_table(headings, contents) + body;
  }

 private:
  Section& section_for(const std::string& heading) {
    const auto found = std::ranges::find(sections_, heading, &Section::heading);
    return found != sections_.end() ? *found : sections_.emplace_back(Section{heading});
  }

  // Every verdict shows, so that no later one can hide a failure.
  void note_verdict(Section& section, const std::string& device, const std::string& verdict) {
    devices_.insert(device);
    Html& cell = section.verdicts[device];
    if (cell.markup().find(html_badge(verdict).markup()) == std::string::npos)
      cell += html_badge(verdict) + " ";
  }

  void add_statistics(Section& section, const Json& result) {
    for (const Json& target : result["targets"]) {
      std::vector<Json> entries = target["variants"];
      entries.insert(entries.begin(), target["baseline"]);
      for (const Json& entry : entries) {
        std::vector<std::string> remarks = entry["changes"];
        for (const Json& limit : entry["broken_limits"])
          remarks.push_back("breaks " + plain(limit));
        if (!entry["broken_limits"].empty())
          note_verdict(section, gpu_of(target), "breaks a limit");
        if (entry["statistics"].is_null()) {
          section.without_statistics +=
              faint(strf("{} on {}: {}", plain(entry["label"]), gpu_of(target),
                         entry.contains("error") ? plain(entry["error"]["message"])
                                                 : unmeasured(entry, "statistics")));
          continue;
        }
        section.statistics.push_back(
            {{gpu_of(target), driver_of(target), plain(entry["label"]),
              Html::tag("span", {{"class", entry["broken_limits"].empty() ? "faint" : "bad"}},
                        join(remarks, ", ")),
              diff_of(entry, "isa_diff",
                      strf("ISA diff of {} on {}", plain(entry["label"]), gpu_of(target)))},
             entry["statistics"]});
      }
    }
  }

  static Html statistics_table(const Section& section) {
    if (section.statistics.empty()) return {};
    std::vector<std::string> headings{"GPU", "driver", "shader"};
    Rows rows;
    for (const auto& [cells, numbers] : section.statistics)
      rows.emplace_back(cells.begin(), cells.begin() + 3);
    for (const auto& [key, name] : statistic_names()) {
      if (std::ranges::all_of(section.statistics, [wanted = key](const auto& row) {
            return row.second.value(wanted, Json()).is_null();
          }))
        continue;
      headings.push_back(strf(">{}", name));
      for (size_t i = 0; i < rows.size(); ++i)
        rows[i].emplace_back(plain(section.statistics[i].second.value(key, Json())));
    }
    headings.emplace_back();
    Html diffs;
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i].push_back(section.statistics[i].first[3]);
      diffs += section.statistics[i].first[4];
    }
    return Html::tag("h3", "Statistics") + html_table(headings, rows) + diffs;
  }

  std::vector<Section> sections_;
  std::set<std::string> devices_;
};

}  // namespace

std::string html_report(const Json& gathered) {
  Page page;
  for (const Json& part : gathered["parts"]) {
    try {
      page.add(part["kind"], part["origin"], part["result"]);
    } catch (const std::exception& error) {
      throw Error::bad_input("{} cannot be shown: {}", plain(part["origin"]), error.what());
    }
  }
  return html_page("vkreplay report",
                   Html::tag("h1", "vkreplay report") + page.html() + notes_of(gathered));
}

std::string report_text(const Json& result) {
  return strf("Wrote {} ({}); any browser opens it.\n{}", plain(result["output"]),
              size_text(result["size_bytes"]), note_lines(result));
}

}  // namespace vkr::report
