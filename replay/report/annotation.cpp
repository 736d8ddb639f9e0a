#include "replay/report/annotation.h"

#include <sstream>

#include "replay/report/phrases.h"

namespace vkr::report {

std::string branch_text(const std::vector<const BranchCount*>& copies) {
  double invocations = 0;
  double taken = 0;
  double visits = 0;
  double splits = 0;
  double lanes = 0;
  double entries = 0;
  for (const BranchCount* branch : copies) {
    if (branch->invocations == 0) continue;
    invocations += static_cast<double>(branch->invocations);
    taken += static_cast<double>(branch->taken);
    visits += static_cast<double>(branch->visits);
    splits += static_cast<double>(branch->visits) * branch->divergent_fraction.value.value_or(0);
    lanes +=
        static_cast<double>(branch->invocations) / (1 - branch->idle_fraction.value.value_or(0));
    if (branch->trips > 0.0) entries += static_cast<double>(branch->taken) / *branch->trips;
  }
  if (invocations == 0) return "never reached";
  std::string text = strf("{} taken", percent(taken / invocations));
  if (copies.size() == 1 && copies[0]->trips)
    text = strf("{:.4g} trips", *copies[0]->trips);
  else if (entries > 0)
    text = strf("{:.4g} trips", taken / entries);
  if (text == "1 trips") text.pop_back();
  text += splits > 0 ? strf(", {} split", percent(splits / visits)) : ", uniform";
  return lanes > invocations * 1.0005 ? text + strf(", {} idle", percent(1 - invocations / lanes))
                                      : text;
}

std::string AnnotatedLine::invocations_text() const {
  if (!invocations) return "";
  return *invocations == 0 ? "dead" : whole_text(invocations);
}

std::string AnnotatedLine::share_text() const { return share >= 0.0005 ? percent(share) : ""; }

std::vector<AnnotatedLine> annotate(const SourceCounts& source,
                                    const std::vector<BranchCount>& branches) {
  std::map<uint64_t, AnnotatedLine> lines;
  std::istringstream stream(source.text.value_or(""));
  for (std::string text; std::getline(stream, text);) {
    const uint64_t number = lines.size() + 1;
    lines[number] = {number, replace_all(replace_all(text, "\r", ""), "\t", "    ")};
  }
  std::map<uint64_t, std::map<BranchKind, std::vector<const BranchCount*>>> by_line;
  for (const BranchCount& branch : branches)
    if (const SourcePlace& place = branch.place.source; place.line && place.file == source.file)
      by_line[*place.line][branch.kind].push_back(&branch);
  for (const LineCount& counted : source.lines) {
    AnnotatedLine& line = lines[counted.line];
    line.number = counted.line;
    line.share = counted.share;
    line.invocations = counted.invocations;
    if (counted.invocations == 0) continue;
    for (const auto& [kind, copies] : by_line[line.number])
      line.branches += (line.branches.empty() ? "" : "; ") + branch_text(copies);
  }
  std::vector<AnnotatedLine> all;
  for (auto& [number, line] : lines) all.push_back(std::move(line));
  return all;
}

}  // namespace vkr::report
