#include "replay/report/find_text.h"

#include "replay/find/export/exported_findings.h"
#include "replay/find/export/held_data.h"
#include "replay/report/phrases.h"
#include "replay/report/table.h"

namespace vkr::report {
namespace {

std::string dispatch_line(const DispatchName& dispatch) {
  return strf("{}, {} groups, shader {}, occurrence {}", dispatch.name,
              groups_text(dispatch.groups), dispatch.shader, dispatch.occurrence);
}

std::string ranking_table(const std::vector<RankedDispatch>& ranking) {
  constexpr size_t kMaxShown = 10;
  Table table({">NMSE", "", "name", "groups", "shader", ">occurrence"});
  for (const RankedDispatch& one : std::span(ranking).first(std::min(ranking.size(), kMaxShown)))
    table.add({strf("{:.2g}", one.nmse), one.tolerated ? "tolerated" : "differs", one.name,
               groups_text(one.groups), one.shader.substr(0, 8), whole_text(one.occurrence)});
  return table.empty() ? "" : "\nThe largest error of each shape:\n" + table.text("  ");
}

constexpr size_t kMaxListed = 10;

std::string rest_text(size_t count) {
  return count > kMaxListed ? strf("  and {} more, which --json lists\n", count - kMaxListed) : "";
}

std::string kind_text(const FoundDispatch& found) {
  return strf("{}{}", name_of(found.kind), found.rule.empty() ? "" : strf(" ({})", found.rule));
}

std::string line_text(const SourcePlace& place) {
  return strf("{}{}", place.file.empty() ? "line " : place.file + ":", place.line.value_or(0));
}

std::string found_text(const FindResult& result) {
  const FoundDispatch& found = *result.found;
  Table table;
  table.add({"kind", kind_text(found)});
  table.add({"why", found.reason});
  if (found.place.line) table.add({"where", line_text(found.place)});
  if (found.earlier) table.add({"earlier", dispatch_line(*found.earlier)});
  if (!result.output.empty()) table.add({"capture", result.output});
  table.add({"examined", count_text(result.examined, "dispatch")});
  std::string text = strf("Found {}\n{}", dispatch_line(found), table.text("  "));
  if (result.all.size() > 1) text += "\nAlso found:\n";
  for (size_t i = 1; i < std::min(result.all.size(), kMaxListed); ++i) {
    const FoundDispatch& other = result.all[i];
    text += strf("  {} in {}\n    {}{}\n", kind_text(other), printable(dispatch_line(other)),
                 other.place.line ? printable(line_text(other.place)) + ": " : "",
                 printable(other.reason));
  }
  return text + rest_text(result.all.size());
}

std::string skipped_text(const FindResult& result) {
  Table table({">count", "name", "groups", "why"});
  for (const SkippedDispatches& one :
       std::span(result.skipped).first(std::min(result.skipped.size(), kMaxListed)))
    table.add({whole_text(one.count), one.name, groups_text(one.groups), one.reason});
  std::string text = table.empty() ? "" : "\nNot examined:\n" + table.text("  ");
  text += rest_text(result.skipped.size());
  for (const std::string& kind : result.not_sought) text += strf("Not looked for: {}\n", kind);
  return text;
}

}  // namespace

std::string find_text(const FindResult& result) {
  std::string text = result.crash.empty() ? "" : strf("The run failed: {}.\n", result.crash);
  if (result.found)
    text += found_text(result);
  else
    text += strf("Nothing was found in {}{}\n", count_text(result.examined, "dispatch"),
                 result.exit_status == kFine ? "." : ", but not all of the run was examined.");
  if (!result.found && !result.kind)
    text +=
        "If the output is wrong all the same, the same command with `find differs` compares each "
        "dispatch with another driver.\n";
  if (result.ranking) text += ranking_table(*result.ranking);
  return text + skipped_text(result) + note_lines(result.notes) +
         (result.next.empty() ? "" : strf("Next: {}\n", result.next));
}

std::string export_text(const ExportResult& result) {
  Table table;
  table.add({"folder", strf("{} ({})", result.output, size_text(result.size_bytes))});
  if (const auto& reduced = result.reduction)
    table.add(
        {"reduced",
         strf(
             "to {} groups{} and {} of input that is not zero, from {}, in {}; the failure is `{}`",
             groups_text(reduced->groups),
             reduced->base_group == Groups{}
                 ? ""
                 : " from workgroup " + groups_text(reduced->base_group),
             size_text(reduced->input_bytes), size_text(reduced->input_bytes_before),
             count_text(reduced->trials, "trial"), name_of(reduced->failure))});
  table.add({"device", device_line(result.device)});
  table.add({"seen there", check_lines(result.seen)});
  if (result.sanitize)
    table.add({"sanitize", join(exported_finding_lines(*result.sanitize), "\n")});
  return strf(
      "Exported {}\n{}It holds:\n  {}\n{}Next: cd {} && c++ -std=c++17 main.cpp -lvulkan && "
      "./a.out\n",
      title(result.capture), table.text("  "), join(held_data_lines(result.holds), "\n  "),
      note_lines(result.notes), shell_word(result.output));
}

}  // namespace vkr::report
