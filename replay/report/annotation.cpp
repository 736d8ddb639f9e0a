// Source, with what `branches` counted on each line.
#include <map>
#include <sstream>

#include "replay/report/phrases.h"

namespace vkr::report {

std::string branch_text(const std::vector<Json>& copies) {
  double invocations = 0;
  double taken = 0;
  double visits = 0;
  double splits = 0;
  double lanes = 0;
  double entries = 0;
  for (const Json& branch : copies) {
    if (branch["invocations"] == 0) continue;
    invocations += branch["invocations"].get<double>();
    taken += branch["taken"].get<double>();
    visits += branch["visits"].get<double>();
    splits += branch["visits"].get<double>() * branch["divergent_fraction"].get<double>();
    lanes += branch["invocations"].get<double>() / (1 - branch["idle_fraction"].get<double>());
    if (branch.value("trips", Json()) > 0)
      entries += branch["taken"].get<double>() / branch["trips"].get<double>();
  }
  if (invocations == 0) return "never reached";
  std::string text = strf("{} taken", percent(taken / invocations));
  if (copies.size() == 1 && copies[0].value("trips", Json()).is_number())
    text = strf("{:.4g} trips", copies[0]["trips"].get<double>());
  else if (entries > 0)
    text = strf("{:.4g} trips", taken / entries);
  if (text == "1 trips") text.pop_back();
  text += splits > 0 ? strf(", {} split", percent(splits / visits)) : ", uniform";
  return lanes > invocations * 1.0005 ? text + strf(", {} idle", percent(1 - invocations / lanes))
                                      : text;
}

std::vector<AnnotatedLine> annotate(const Json& source, const Json& branches) {
  std::map<uint64_t, AnnotatedLine> lines;
  std::istringstream stream(plain(source["text"], ""));
  for (std::string text; std::getline(stream, text);) {
    const uint64_t number = lines.size() + 1;
    lines[number] = {number, replace_all(replace_all(text, "\r", ""), "\t", "    ")};
  }
  std::map<uint64_t, std::map<std::string, std::vector<Json>>> by_line;
  for (const Json& branch : branches)
    if (branch["file"] == source["file"]) by_line[branch["line"]][branch["kind"]].push_back(branch);
  for (const Json& counted : source["lines"]) {
    AnnotatedLine& line = lines[counted["line"]];
    line.number = counted["line"];
    line.share = counted["share"];
    line.heat = line.share >= 0.0005 ? percent(line.share) : "";
    line.invocations = counted["invocations"] == 0 ? "dead" : plain(counted["invocations"]);
    if (counted["invocations"] == 0) continue;
    for (const auto& [kind, copies] : by_line[line.number])
      line.branches += (line.branches.empty() ? "" : "; ") + branch_text(copies);
  }
  std::vector<AnnotatedLine> all;
  for (auto& [number, line] : lines) all.push_back(std::move(line));
  return all;
}

}  // namespace vkr::report
