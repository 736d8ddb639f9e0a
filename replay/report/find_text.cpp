#include "replay/report/find_text.h"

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

}  // namespace

std::string find_text(const FindResult& result) {
  const std::string examined = count_text(result.examined, "dispatch");
  std::string text;
  if (const auto& found = result.found) {
    Table table;
    table.add({"why", found->reason});
    if (found->earlier) table.add({"earlier", dispatch_line(*found->earlier)});
    table.add({"capture", result.output});
    table.add({"examined", examined});
    text = strf("Found {}\n{}", dispatch_line(*found), table.text("  "));
  } else {
    text = strf("Nothing was found in {}{}\n", examined,
                result.exit_status == kFine ? "." : ", but not all of the run was examined.");
  }
  if (result.ranking) text += ranking_table(*result.ranking);
  Table skipped({">count", "name", "groups", "why"});
  for (const SkippedDispatches& one : result.skipped)
    skipped.add({whole_text(one.count), one.name, groups_text(one.groups), one.reason});
  if (!skipped.empty()) text += "\nNot examined:\n" + skipped.text("  ");
  return text + note_lines(result.notes) +
         (result.next.empty() ? "" : strf("Next: {}\n", result.next));
}

std::string export_text(const ExportResult& result) {
  Table table;
  table.add({"folder", strf("{} ({})", result.output, size_text(result.size_bytes))});
  if (const auto& reduced = result.reduction)
    table.add(
        {"reduced",
         strf("to {} groups and {} of input that is not zero, from {}, in {}; the failure is `{}`",
              groups_text(reduced->groups), size_text(reduced->input_bytes),
              size_text(reduced->input_bytes_before), count_text(reduced->trials, "trial"),
              name_of(reduced->failure))});
  table.add({"device", device_line(result.device)});
  table.add({"seen there", check_lines(result.seen)});
  return strf(
      "Exported {}\n{}It holds:\n  {}\n{}Next: cd {} && c++ -std=c++17 main.cpp -lvulkan && "
      "./a.out\n",
      title(result.capture), table.text("  "), join(held_data_lines(result.holds), "\n  "),
      note_lines(result.notes), shell_word(result.output));
}

}  // namespace vkr::report
