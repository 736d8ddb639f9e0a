#include "replay/report/html_charts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "replay/report/annotation.h"
#include "replay/report/comparison_text.h"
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

// A history from before percentiles were stored has only the median.
std::vector<double> percentiles_of(const measure::Summary& time) {
  return time.percentiles.empty() ? std::vector{time.median} : time.percentiles;
}

std::string parameter_value(const VariantResult& candidate, const std::string& name) {
  for (const auto& [some, value] : candidate.parameters.value_or(Named<std::string>()))
    if (some == name) return value;
  return "";
}

// Sorts whole numbers by their value, although they are text.
struct ByValue {
  bool operator()(const std::string& a, const std::string& b) const {
    return std::pair(a.size(), a) < std::pair(b.size(), b);
  }
};

}  // namespace

Tone tone_of(OutputVerdict verdict) {
  if (verdict <= OutputVerdict::kWithinTolerance) return Tone::kGood;
  return verdict == OutputVerdict::kNotChecked ? Tone::kNeutral : Tone::kBad;
}

Tone tone_of(measure::SpeedVerdict verdict) {
  if (verdict == measure::SpeedVerdict::kFaster) return Tone::kGood;
  return verdict == measure::SpeedVerdict::kSlower ? Tone::kBad : Tone::kNeutral;
}

Html verdict_badge(OutputVerdict verdict) { return html_badge(name_of(verdict), tone_of(verdict)); }

Html verdict_badge(const VariantResult& variant) {
  const bool has_fault = variant.error || variant.check.verdict == OutputVerdict::kDiffers ||
                         !variant.findings.empty() ||
                         (variant.check.passed() && variant.status() != VariantStatus::kOk);
  return html_badge(verdict_text(variant), has_fault ? Tone::kBad : tone_of(variant.speed.verdict));
}

Html share_bar(double share) {
  return picture(
      160, 10, percent(share),
      box(0, 0, 160, 10, "faint") + box(0, 0, 160 * std::clamp(share, 0.0, 1.0), 10, ""));
}

Html gain_chart(const OptimizeResult& result) {
  constexpr double kWidth = 320;
  constexpr double kHeight = 14;
  struct Bar {
    CaptureIdentity capture;
    std::string sizes;
    double share;
    std::optional<double> gain;
    bool has_range = false;
  };
  std::vector<Bar> bars;
  std::vector<CaptureIdentity> shapes;
  double largest = 0;
  for (const ShapeChange& change : result.changes)
    if (const std::optional<double> ratio =
            change.speed.ratio ? change.speed.ratio : change.replay.ratio;
        ratio > 0) {
      bars.push_back(
          {change.capture, change.sizes, change.share, 1 / *ratio - 1, change.range.has_value()});
      largest = std::max(largest, std::abs(1 / *ratio - 1));
    }
  if (largest == 0) return {};
  for (const SearchedShape& shape : result.shapes)
    if (!shape.reason.empty()) bars.push_back({shape.capture, "", shape.share});
  for (const Bar& bar : bars) shapes.push_back(bar.capture);
  std::ranges::stable_sort(bars, {}, [](const Bar& bar) {
    return std::pair(bar.capture.name, SizeRange::size_of(bar.capture.groups));
  });
  std::vector<std::vector<Html>> rows;
  for (const Bar& bar : bars) {
    const double gain = bar.gain.value_or(0);
    const std::string text = bar.gain ? strf("{:+.1f}%", 100 * gain) : "no change";
    const std::string size =
        strf("{} groups{}{}{}", groups_text(bar.capture.groups),
             bar.sizes.empty() ? "" : ", " + bar.sizes, distinction(bar.capture, shapes),
             bar.has_range ? ", and a range of sizes" : "");
    rows.push_back(
        {bar.capture.name, size, percent(bar.share), text,
         picture(kWidth, kHeight, text,
                 box(0, 0, 1, kHeight, "ink") + box(1, 0, (kWidth - 1) * std::abs(gain) / largest,
                                                    kHeight, gain > 0 ? "good" : "bad"))});
  }
  return Html::tag("h3", "Gain by size") +
         html_table({"pipeline", "size", ">share of GPU time", ">speed", ""}, rows);
}

Distributions::Distributions(const std::vector<measure::Summary>& all) {
  std::vector<double> ends;
  // The slowest tenth would compress the scale for the rest, so it is drawn at the right edge.
  for (const measure::Summary& time : all) {
    const std::vector<double> times = percentiles_of(time);
    ends.insert(ends.end(), {times[0], times[times.size() * 9 / 10]});
  }
  if (ends.empty()) return;
  const auto [low, high] = std::ranges::minmax(ends);
  const double margin = std::max((high - low) * 0.05, high * 0.002);
  low_ns_ = std::max(low - margin, 0.0);
  high_ns_ = high + margin;
}

std::string Distributions::heading() const {
  return high_ns_ > 0 ? strf("times, {} to {}", time_text(low_ns_), time_text(high_ns_)) : "";
}

Html Distributions::chart(const measure::Summary& time, Tone tone) const {
  constexpr int kBins = 60;
  constexpr double kBinWidth = 5;
  constexpr double kHeight = 30;
  const std::vector<double> times = percentiles_of(time);
  if (!(high_ns_ > low_ns_)) return {};
  const auto place = [&](double time_ns) {
    return std::clamp(kBins * (time_ns - low_ns_) / (high_ns_ - low_ns_), 0.0, kBins - 0.5);
  };
  std::vector<double> bins(kBins);
  for (const double time_ns : times) ++bins[static_cast<size_t>(place(time_ns))];
  const char* style = tone == Tone::kGood ? "good" : tone == Tone::kBad ? "bad" : "";
  Html bars = box(0, kHeight - 1, kBins * kBinWidth, 1, "faint");
  for (int i = 0; i < kBins; ++i)
    if (const double height = (kHeight - 4) * bins[i] / std::ranges::max(bins); height > 0)
      bars += box(i * kBinWidth, kHeight - height, kBinWidth - 1, height, style);
  return picture(kBins * kBinWidth, kHeight, "distribution of times",
                 bars + box(place(time.median) * kBinWidth, 0, 1, kHeight, "ink"));
}

Html parameter_table(const std::vector<VariantResult>& candidates) {
  constexpr size_t kMaxValues = 64;
  std::map<std::string, std::set<std::string, ByValue>> values;
  for (const VariantResult& candidate : candidates)
    for (const auto& [name, value] : candidate.parameters.value_or(Named<std::string>()))
      if (values[name].size() < kMaxValues) values[name].insert(value);
  if (values.empty()) return {};
  std::vector<std::string> names;
  for (const auto& [name, all] : values) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return values[name].size(); });
  const std::string across = names[0];
  const std::string down = names.size() > 1 ? names[1] : "";
  values[""] = {""};
  // The candidates are sorted with the best first.
  std::map<std::pair<std::string, std::string>, const VariantResult*> best;
  for (const VariantResult& candidate : candidates)
    best.try_emplace({parameter_value(candidate, across), parameter_value(candidate, down)},
                     &candidate);
  std::vector<std::string> headings{down.empty() ? across + " →"
                                                 : strf("{} ↓  {} →", down, across)};
  for (const std::string& value : values[across]) headings.push_back(">" + value);
  std::vector<std::vector<Html>> rows;
  for (const std::string& row : values[down]) {
    rows.push_back({row});
    for (const std::string& column : values[across]) {
      const VariantResult* one = best[{column, row}];
      if (one == nullptr || !one->speed.ratio) {
        rows.back().push_back(one == nullptr ? Html() : verdict_badge(*one));
        continue;
      }
      const double ratio = *one->speed.ratio;
      rows.back().push_back(Html::tag(
          "div",
          {{"title", one->label},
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

Html mismatch_map(const Mismatch& mismatch) {
  constexpr size_t kColumns = 64;
  constexpr double kSide = 11;
  const uint64_t cell = mismatch.difference.map_cell;
  const std::vector<uint64_t>& counts = mismatch.difference.map;
  if (counts.empty()) return {};
  Html boxes;
  for (size_t i = 0; i < counts.size(); ++i) {
    const size_t row = i / kColumns;
    const double share =
        static_cast<double>(counts[i]) / static_cast<double>(std::max<uint64_t>(cell, 1));
    boxes += box(static_cast<double>(i % kColumns) * kSide, static_cast<double>(row) * kSide,
                 kSide - 1, kSide - 1,
                 counts[i] == 0                  ? "faint"
                 : mismatch.difference.tolerated ? ""
                                                 : "bad",
                 counts[i] > 0
                     ? Html::tag("title", strf("{} differ from element {}", counts[i], i * cell))
                     : Html(),
                 counts[i] > 0 ? 0.4 + 0.6 * share : 1);
  }
  return Html::tag("p", {{"class", "faint"}},
                   strf("Where binding {}.{} differs. A square is {}, from the first.",
                        whole_text(mismatch.set), mismatch.binding, count_text(cell, "element"))) +
         Html::tag("div", {{"class", "scroll"}},
                   picture(kColumns * kSide,
                           std::ceil(static_cast<double>(counts.size()) / kColumns) * kSide,
                           "map of mismatches", boxes));
}

Html counted_listing(const SourceCounts& source, const std::vector<BranchCount>& branches) {
  const std::vector<AnnotatedLine> lines = annotate(source, branches);
  double hottest = 0;
  for (const AnnotatedLine& line : lines) hottest = std::max(hottest, line.share);
  Html rows;
  for (const AnnotatedLine& line : lines) {
    const Html::Attributes figure{{"class", "right faint"}};
    rows += Html::tag(
        "tr", {{"style", line.share > 0 ? tint("hot", line.share / hottest) : ""}},
        Html::tag("td", figure, strf("{}", line.number)) +
            Html::tag("td", figure, line.invocations_text()) +
            Html::tag("td", figure, line.share_text()) + Html::tag("td", line.branches) +
            Html::tag("td", {{"class", line.invocations == 0U ? "dead" : ""}}, line.text));
  }
  return Html::tag("h4", source.file) +
         Html::tag("div", {{"class", "scroll"}}, Html::tag("table", {{"class", "code"}}, rows));
}

Html heat_map_chart(const HeatMap& map, const std::string& what) {
  constexpr size_t kColumns = 64;
  constexpr double kSide = 11;
  // The shades span so many powers of ten below the largest cell.
  constexpr double kDecades = 3;
  if (map.cells.empty()) return {};
  const double largest = std::max(0.0, std::ranges::max(map.cells).value_or(0));
  Html boxes;
  for (size_t i = 0; i < map.cells.size(); ++i) {
    const size_t row = i / kColumns;
    const double value = map.cells[i].value_or(0);
    const std::string text = !map.cells[i] ? "not kept" : value < 0 ? "not finite" : number(value);
    boxes += box(
        static_cast<double>(i % kColumns) * kSide, static_cast<double>(row) * kSide, kSide - 1,
        kSide - 1,
        value < 0    ? "bad"
        : value == 0 ? "faint"
                     : "",
        Html::tag("title", strf("{}, from element {}", text, i * map.elements_per_cell)),
        value > 0 ? 0.15 + 0.85 * std::max(0.0, 1 + std::log10(value / largest) / kDecades) : 1);
  }
  const std::string caption = strf("{} in each {}, up to {}. Red is a NaN or an infinity.", what,
                                   count_text(map.elements_per_cell, "element"), number(largest));
  return Html::tag("p", {{"class", "faint"}}, caption) +
         Html::tag("div", {{"class", "scroll"}},
                   picture(kColumns * kSide,
                           std::ceil(static_cast<double>(map.cells.size()) / kColumns) * kSide,
                           what, boxes));
}

}  // namespace vkr::report
