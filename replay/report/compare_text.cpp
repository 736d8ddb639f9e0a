// Results of `compare`, `tune` and `history`.
#include <algorithm>
#include <map>
#include <set>

#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

// Statistics get a column where some row has them; the less telling only where rows differ.
Table variants_table(const Json& baseline, const std::vector<Json>& variants) {
  std::vector<Json> rows = variants;
  if (!baseline.is_null()) rows.insert(rows.begin(), baseline);
  Table::Row headings{"variant", "verdict", ">ratio", "interval", ">time", "output"};
  std::vector<const char*> keys;
  for (const auto& [key, text] : statistic_names()) {
    std::set<std::string> values;
    for (const Json& row : rows)
      if (!row["statistics"].is_null() && !row["statistics"][key].is_null())
        values.insert(plain(row["statistics"][key]));
    const bool always = key == std::string_view("vgprs") || key == std::string_view("lds_bytes") ||
                        key == std::string_view("waves");
    if (values.size() < (always ? 1U : 2U)) continue;
    keys.push_back(key);
    headings.push_back(strf(">{}", text));
  }
  Table table(headings);
  for (const Json& row : rows) {
    Table::Row cells{"captured", "", "", "", median_text(row), row["check"]["verdict"]};
    if (row.contains("label")) {
      cells[0] = row["label"];
      cells[1] = verdict_text(row);
      cells[2] = ratio_text(row);
      cells[3] = interval_text(row["interval"]);
    }
    for (const char* key : keys)
      cells.push_back(row["statistics"].is_null() ? "-" : plain(row["statistics"][key]));
    table.add(cells);
  }
  return table;
}

std::string details_of(const std::string& label, const Json& entry) {
  std::vector<std::string> lines;
  if (entry.contains("error"))
    lines.push_back(entry["error"]["message"]);
  else if ((entry["check"]["verdict"] != "bit-exact" || !entry["check"]["reason"].is_null()) &&
           entry["check"]["runs"] != 0)
    lines.push_back(check_lines(entry["check"]));
  // That sampling ended shows in the interval.
  if (entry.contains("time_ratio") && !entry["time_ratio"].is_null() &&
      !entry["reason"].is_null() && !plain(entry["reason"]).starts_with("sampling ended"))
    lines.push_back(entry["reason"]);
  for (const Json& finding : entry.value("findings", Json::array()))
    lines.push_back("breaks a rule: " + finding_line(finding));
  if (!mix_line(entry).empty()) lines.push_back(mix_line(entry));
  if (entry.contains("isa_diff"))
    lines.push_back(plain(entry["isa_diff"]).empty() ? "the ISA is the same" : entry["isa_diff"]);
  for (const Json& note : entry.value("notes", Json::array())) lines.push_back(note);
  if (lines.empty()) return "";
  Table table;
  table.add({join(lines, "\n")});
  return strf("\n{}\n{}", label, table.text("  "));
}

std::string details(const Json& result) {
  std::string text = result["baseline"].is_null() ? "" : details_of("captured", result["baseline"]);
  bool cut_short = false;
  for (const Json& variant : result["variants"]) {
    text += details_of(variant["label"], variant);
    cut_short = cut_short || plain(variant["reason"]).starts_with("sampling ended");
  }
  if (cut_short)
    text += "\nSampling ended before each verdict was clear; --budget gives it longer.\n";
  return text + note_lines(result);
}

std::string heading(const Json& result) {
  return title(result) +
         (result["device"].is_null() ? "" : "\non " + device_line(result["device"])) +
         (result.contains("conditions") ? "; " + conditions_line(result["conditions"]) : "") +
         (in_application_line(result).empty()
              ? ""
              : "\nin the application: " + in_application_line(result)) +
         "\n\n";
}

std::string prediction_lines(const Json& result) {
  std::string text;
  for (const Json& prediction : result.value("predictions", Json::array())) {
    if (prediction["time_ratio"].is_null()) {
      if (result.contains("captures"))
        text +=
            strf("  {}: {}\n", plain(prediction["label"]), unmeasured(prediction, "time_ratio"));
      continue;
    }
    text += strf("  {}: {:+.1f}%{}, from shapes that take {} of it", plain(prediction["label"]),
                 100 * (prediction["time_ratio"].get<double>() - 1),
                 prediction["interval"].is_null()
                     ? ""
                     : " (ratio " + interval_text(prediction["interval"]) + ")",
                 percent(prediction["share"]));
    if (prediction["uncaptured_share"] >= 0.001)
      text += strf("; the shader's other shapes take {}", percent(prediction["uncaptured_share"]));
    text += "\n";
  }
  return text.empty() ? "" : "\nPredicted change in the application's GPU time:\n" + text;
}

std::string try_line(const Json& result, const Json& variant, const std::string& tolerance) {
  return next_line("try", result,
                   join(split(plain(variant["label"]) + "\n" + tolerance + "\n-- APP", "\n"), " "));
}

std::string rounding_hint(const Json& result) {
  for (const Json& variant : result.value("variants", Json::array()))
    for (const Json& mismatch : variant["check"].value("mismatches", Json::array()))
      if (mismatch["tolerated"] == false &&
          plain(mismatch["type"]).find('f') != std::string::npos && mismatch["nmse"] < 1e-7 &&
          mismatch["nmse"] > 0 && mismatch["beyond_tolerance"] == 0)
        return "Errors this small may be rounding; --nmse 1e-7 would allow them.\n";
  return "";
}

std::string next_step(const Json& result) {
  for (const Json& variant : result.value("variants", Json::array()))
    if (variant["verdict"] == "faster")
      return try_line(result, variant, result.value("tolerance", ""));
  return rounding_hint(result);
}

std::string next_step_for_set(const Json& result) {
  for (const Json& prediction : result["predictions"])
    if (!prediction["interval"].is_null() && prediction["interval"][1] < 1)
      return try_line(result, prediction, result["captures"][0].value("tolerance", ""));
  for (const Json& capture : result["captures"])
    if (std::string step = rounding_hint(capture); !step.empty()) return step;
  return "";
}

std::string one_compare(const Json& result) {
  return heading(result) + variants_table(result["baseline"], result["variants"]).text() +
         details(result);
}

std::string one_markdown(const Json& result) {
  Table about({"dispatch", "groups", "device"});
  about.add({result["name"], grid(result["groups"]),
             result["device"].is_null() ? "-" : device_line(result["device"])});
  std::string text =
      about.markdown() + "\n" + variants_table(result["baseline"], result["variants"]).markdown();
  if (!details(result).empty())
    text += "\n    " + join(split(details(result), "\n"), "\n    ") + "\n";
  return text;
}

std::string one_tune(const Json& result) {
  constexpr size_t kShown = 10;
  const std::vector<Json> all = result["candidates"];
  std::map<std::string, size_t> counts;
  std::string failures;
  for (const Json& candidate : all) {
    const std::string verdict = verdict_text(candidate);
    if (counts[verdict]++ == 0 && (verdict == "failed" || verdict == "wrong"))
      failures +=
          details_of(strf("The first that {}: {}", verdict == "wrong" ? "was wrong" : verdict,
                          plain(candidate["label"])),
                     candidate);
  }
  std::vector<std::string> totals;
  for (const auto& [verdict, count] : counts) totals.push_back(strf("{} {}", count, verdict));
  std::string text = strf(
      "{}{} ({}): {}\n{}{}", heading(result), count_text(all.size(), "candidate"),
      result["exhaustive"] == true ? "all there are" : "a search within --max-candidates",
      join(totals, ", "),
      variants_table(nullptr, {all.begin(),
                               all.begin() + static_cast<ptrdiff_t>(std::min(kShown, all.size()))})
          .text("  "),
      failures);
  if (result["variants"].empty())
    return text + "\nNo candidate gave the right output.\n" + rounding_hint({{"variants", all}});
  text += "\nThe best, measured afresh:\n" +
          variants_table(result["baseline"], result["variants"]).text("  ") + details(result);
  return text + (result["winner"].is_null()
                     ? "\nNothing is clearly faster than the captured shader.\n"
                     : strf("\nWinner: {}\n{}", plain(result["winner"]),
                            result["variants"][0].value("findings", Json()).empty()
                                ? ""
                                : "It breaks a rule of Vulkan, as said above, and may be wrong on "
                                  "another driver.\n") +
                           next_step(result));
}

// "+3 -1 lines".
std::string edit_size(const std::string& patch) {
  size_t counts[2] = {};
  for (const std::string& line : split(patch, "\n"))
    if ((line[0] == '+' || line[0] == '-') && !line.starts_with("+++ ") &&
        !line.starts_with("--- "))
      ++counts[line[0] == '-'];
  return patch.empty() ? "" : strf("+{} -{}", counts[0], counts[1]);
}

std::string one_history(const Json& result) {
  if (result.contains("run")) {
    const Json& run = result["run"];
    std::string text =
        strf("Run {}, {}\n{}", plain(run["number"]), plain(run["time"]),
             run["command"] == "tune" ? one_tune(run["result"]) : one_compare(run["result"]));
    for (const auto& file : run["files"].items())
      text += strf("\n{}:\n{}", file.key(), plain(file.value()));
    return plain(run["edit"]).empty() ? text : text + "\n" + plain(run["edit"]);
  }
  Table table({">run", "time", "command", "edit", "variant", "verdict", ">ratio", "output"});
  for (const Json& run : result["runs"])
    for (const Json& variant : run["variants"])
      table.add({plain(run["number"]), run["time"], run["command"], edit_size(run["edit"]),
                 variant["label"], verdict_text(variant), ratio_text(variant),
                 variant["check"]["verdict"]});
  return title(result) + "\n" + (table.empty() ? "No runs yet.\n" : table.text("  ")) +
         note_lines(result);
}

}  // namespace

std::string contest_text(const Json& result) { return one_compare(result); }
std::string compare_text(const Json& result) {
  return each_capture(result, one_compare) + prediction_lines(result) +
         (result.contains("captures") ? next_step_for_set(result) : next_step(result));
}
std::string compare_markdown(const Json& result) {
  return each_capture(result, one_markdown) + prediction_lines(result);
}
std::string tune_text(const Json& result) { return each_capture(result, one_tune); }
std::string history_text(const Json& result) { return each_capture(result, one_history); }

}  // namespace vkr::report
