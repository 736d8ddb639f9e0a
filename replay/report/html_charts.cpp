#include "replay/report/html_charts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string number(double value) { return strf("{:.4g}", value); }

Html box(double x, double y, double width, double height, const std::string& style,
         const Html& inside = {}, double opacity = 1) {
  return Html::tag("rect",
                   {{"x", number(x)},
                    {"y", number(y)},
                    {"width", number(width)},
                    {"height", number(height)},
                    {"class", style},
                    {"opacity", opacity < 1 ? number(opacity) : ""}},
                   inside);
}

Html picture(double width, double height, const std::string& label, const Html& inside) {
  return Html::tag("svg",
                   {{"width", number(width)},
                    {"height", number(height)},
                    {"role", "img"},
                    {"aria-label", label}},
                   inside);
}

std::string tint(const char* colour, double strength) {
  return strf("background: color-mix(in srgb, var(--{}) {:.0f}%, transparent)", colour,
              45 * std::clamp(strength, 0.0, 1.0));
}

std::vector<double> percentiles_of(const Json& entry) {
  const Json& time = entry["time_ns"];
  return time.is_null()
             ? std::vector<double>()
             : time.value("percentiles", Json::array({time["median"]})).get<std::vector<double>>();
}

// Numbers go by their value.
struct ByValue {
  bool operator()(const std::string& a, const std::string& b) const {
    return std::pair(a.size(), a) < std::pair(b.size(), b);
  }
};

}  // namespace

Html share_bar(double share) {
  return picture(
      160, 10, percent(share),
      box(0, 0, 160, 10, "faint") + box(0, 0, 160 * std::clamp(share, 0.0, 1.0), 10, ""));
}

Distributions::Distributions(const std::vector<Json>& entries) {
  std::vector<double> ends;
  // The slowest tenth would squeeze the rest, and is piled up at the edge.
  for (const Json& entry : entries)
    if (const std::vector<double> times = percentiles_of(entry); !times.empty())
      ends.insert(ends.end(), {times[0], times[times.size() * 9 / 10]});
  if (ends.empty()) return;
  const auto [low, high] = std::ranges::minmax(ends);
  const double margin = std::max((high - low) * 0.05, high * 0.002);
  low_ns_ = std::max(low - margin, 0.0);
  high_ns_ = high + margin;
}

std::string Distributions::heading() const {
  return high_ns_ > 0 ? strf("times, {} to {}", time_text(low_ns_), time_text(high_ns_)) : "";
}

Html Distributions::chart(const Json& entry) const {
  constexpr int kBins = 60;
  constexpr double kBinWidth = 5;
  constexpr double kHeight = 30;
  const std::vector<double> times = percentiles_of(entry);
  if (times.empty() || !(high_ns_ > low_ns_)) return {};
  const auto place = [&](double time_ns) {
    return std::clamp(kBins * (time_ns - low_ns_) / (high_ns_ - low_ns_), 0.0, kBins - 0.5);
  };
  std::vector<double> bins(kBins);
  for (const double time_ns : times) ++bins[static_cast<size_t>(place(time_ns))];
  const std::string verdict = plain(entry.value("verdict", Json()));
  Html bars = box(0, kHeight - 1, kBins * kBinWidth, 1, "faint");
  for (int i = 0; i < kBins; ++i)
    if (const double height = (kHeight - 4) * bins[i] / std::ranges::max(bins); height > 0)
      bars += box(i * kBinWidth, kHeight - height, kBinWidth - 1, height,
                  verdict == "faster"   ? "good"
                  : verdict == "slower" ? "bad"
                                        : "");
  return picture(kBins * kBinWidth, kHeight, "distribution of times",
                 bars + box(place(entry["time_ns"]["median"]) * kBinWidth, 0, 1, kHeight, "ink"));
}

Html landscape(const Json& candidates) {
  constexpr size_t kMaxValues = 64;
  std::map<std::string, std::set<std::string, ByValue>> values;
  for (const Json& candidate : candidates)
    for (const auto& [name, value] :
         candidate.value("parameters", std::map<std::string, std::string>()))
      if (values[name].size() < kMaxValues) values[name].insert(value);
  if (values.empty()) return {};
  std::vector<std::string> names;
  for (const auto& [name, all] : values) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return values[name].size(); });
  const std::string across = names[0];
  const std::string down = names.size() > 1 ? names[1] : "";
  values[""] = {""};
  // They come best first.
  std::map<std::pair<std::string, std::string>, const Json*> best;
  for (const Json& candidate : candidates)
    best.try_emplace(
        {candidate["parameters"].value(across, ""), candidate["parameters"].value(down, "")},
        &candidate);
  std::vector<std::string> headings{down.empty() ? across + " →"
                                                 : strf("{} ↓  {} →", down, across)};
  for (const std::string& value : values[across]) headings.push_back(">" + value);
  std::vector<std::vector<Html>> rows;
  for (const std::string& row : values[down]) {
    rows.push_back({row});
    for (const std::string& column : values[across]) {
      const Json* one = best[{column, row}];
      if (one == nullptr || (*one)["time_ratio"].is_null()) {
        rows.back().push_back(one == nullptr ? Html() : html_badge(verdict_text(*one)));
        continue;
      }
      const double ratio = (*one)["time_ratio"];
      rows.back().push_back(Html::tag(
          "div",
          {{"title", (*one)["label"]},
           {"style", "padding: .3rem .6rem; " +
                         tint(ratio < 1 ? "good" : "bad", std::sqrt(std::abs(std::log2(ratio))))}},
          strf("{:.3f}", ratio)));
    }
  }
  return Html::tag("p", {{"class", "faint"}},
                   names.size() > 2
                       ? "Time over the captured shader's: the best over the other parameters."
                       : "Time over the captured shader's.") +
         html_table(headings, rows);
}

Html mismatch_map(const Json& mismatch) {
  constexpr size_t kColumns = 64;
  constexpr double kSide = 11;
  if (!mismatch.contains("map")) return {};
  const uint64_t cell = mismatch["map"]["elements_per_cell"];
  const std::vector<uint64_t> counts = mismatch["map"]["differing"];
  Html boxes;
  for (size_t i = 0; i < counts.size(); ++i) {
    const size_t row = i / kColumns;
    const double share =
        static_cast<double>(counts[i]) / static_cast<double>(std::max<uint64_t>(cell, 1));
    boxes += box(static_cast<double>(i % kColumns) * kSide, static_cast<double>(row) * kSide,
                 kSide - 1, kSide - 1,
                 counts[i] == 0                  ? "faint"
                 : mismatch["tolerated"] == true ? ""
                                                 : "bad",
                 counts[i] > 0
                     ? Html::tag("title", strf("{} differ from element {}", counts[i], i * cell))
                     : Html(),
                 counts[i] > 0 ? 0.4 + 0.6 * share : 1);
  }
  return Html::tag("p", {{"class", "faint"}},
                   strf("Where binding {}.{} differs. A square is {}, from the first.",
                        plain(mismatch["set"]), plain(mismatch["binding"]),
                        count_text(cell, "element"))) +
         Html::tag("div", {{"class", "scroll"}},
                   picture(kColumns * kSide,
                           std::ceil(static_cast<double>(counts.size()) / kColumns) * kSide,
                           "map of mismatches", boxes));
}

Html heat_listing(const Json& source, const Json& branches) {
  const std::vector<AnnotatedLine> lines = annotate(source, branches);
  double hottest = 0;
  for (const AnnotatedLine& line : lines) hottest = std::max(hottest, line.share);
  Html rows;
  for (const AnnotatedLine& line : lines) {
    const Html::Attributes figure{{"class", "right faint"}};
    rows += Html::tag(
        "tr", {{"style", line.share > 0 ? tint("hot", line.share / hottest) : ""}},
        Html::tag("td", figure, strf("{}", line.number)) +
            Html::tag("td", figure, line.invocations) + Html::tag("td", figure, line.heat) +
            Html::tag("td", line.branches) +
            Html::tag("td", {{"class", line.invocations == "dead" ? "dead" : ""}}, line.text));
  }
  return Html::tag("h4", plain(source["file"])) +
         Html::tag("div", {{"class", "scroll"}}, Html::tag("table", {{"class", "code"}}, rows));
}

}  // namespace vkr::report
