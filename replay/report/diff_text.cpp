#include "replay/report/diff_text.h"

#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

const std::string& side_name(const DiffSide& side) {
  return side.name.empty() ? side.shader : side.name;
}

std::string changes_text(const char* heading, const std::vector<DiffPair>& pairs,
                         DiffMeasure measure) {
  const auto both = [](const std::string& a, const std::string& b) {
    return a == b ? a : strf("{} -> {}", a, b);
  };
  const auto grids = [](const DiffSide& side) {
    return side.rows == 1 ? groups_text(side.groups) : strf("{} grids", side.rows);
  };
  Table table({"name", "groups", ">count", ">A", ">B", ">B/A"});
  for (const DiffPair& pair : pairs)
    table.add({side_name(pair.a), both(grids(pair.a), grids(pair.b)),
               both(whole_text(pair.a.count), whole_text(pair.b.count)),
               fine_time_text(time_ns(pair.a, measure)), fine_time_text(time_ns(pair.b, measure)),
               ratio_text(pair.ratio)});
  return strf("\n{}\n{}", heading,
              table.empty() ? "  none beyond the threshold\n" : table.text("  "));
}

std::string unpaired_text(const char* profile, const std::vector<DiffSide>& sides) {
  Table table;
  for (const DiffSide& side : sides)
    table.add({side_name(side), groups_text(side.groups), fine_time_text(side.total_ns)});
  return table.empty() ? "" : strf("\nOnly in {}\n{}", profile, table.text("  "));
}

}  // namespace

std::string diff_text(const DiffResult& result) {
  Table profiles;
  for (const auto& [name, profile] : {std::pair("A", &result.a), std::pair("B", &result.b)})
    profiles.add(
        {name, profile->path, fine_time_text(profile->total_ns), devices_line(profile->devices)});
  return profiles.text() + changes_text("By total time", result.by_total, DiffMeasure::kTotal) +
         changes_text("By time a dispatch", result.by_dispatch, DiffMeasure::kDispatch) +
         changes_text("By time an invocation", result.by_invocation, DiffMeasure::kInvocation) +
         unpaired_text("A", result.only_in_a) + unpaired_text("B", result.only_in_b) +
         note_lines(result.notes);
}

}  // namespace vkr::report
