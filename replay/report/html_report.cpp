#include "replay/report/html_report.h"

#include <algorithm>
#include <set>

#include "replay/report/diff_text.h"
#include "replay/report/html_charts.h"
#include "replay/report/html_parts.h"
#include "replay/report/phrases.h"
#include "replay/report/stats_text.h"
#include "replay/report/try_text.h"

namespace vkr::report {
namespace {

struct PartOrigin {
  std::string origin;
  std::string patch;
};

struct StatisticsRow {
  const StatsTarget* target;
  const StatsEntry* entry;
};

// Everything about one dispatch, from whichever machines.
struct Section {
  std::string heading;
  CaptureIdentity capture;
  Html body;
  std::vector<StatisticsRow> statistics;
  Html without_statistics;
  std::map<std::string, Html> verdicts;              // By device.
  std::vector<std::pair<std::string, Html>> speeds;  // By variant and device, the first one given.
};

Html statistics_html(const std::vector<StatisticsRow>& all) {
  if (all.empty()) return {};
  std::vector<std::string> headings{"GPU", "driver", "shader"};
  std::vector<Statistic> shown;
  for (const Statistic which : all_statistics())
    if (std::ranges::any_of(all, [&](const StatisticsRow& row) {
          return row.entry->compiled.statistic(which).has_value();
        })) {
      shown.push_back(which);
      headings.push_back(">" + statistic_label(which));
    }
  headings.emplace_back();
  std::vector<std::vector<Html>> rows;
  Html diffs;
  for (const auto& [target, entry] : all) {
    std::vector<Html> cells{gpu_of(*target), driver_of(*target), entry->label};
    for (const Statistic which : shown)
      cells.emplace_back(whole_text(entry->compiled.statistic(which)));
    cells.push_back(Html::tag("span", {{"class", entry->broken_limits.empty() ? "faint" : "bad"}},
                              join(change_remarks(*entry), ", ")));
    rows.push_back(std::move(cells));
    diffs += folded_diff(strf("ISA diff of {} on {}", entry->label, gpu_of(*target)),
                         entry->compiled.isa_diff.value_or(""));
  }
  return Html::tag("h3", "Statistics") + html_table(headings, rows) + diffs;
}

std::string with_variant(const std::string& variant) {
  return variant.empty() ? "" : ", with " + variant;
}

// "a.json, on llvmpipe, with --edited".
std::string where_text(const PartOrigin& part, const std::optional<DeviceName>& device,
                       const std::string& variant = "") {
  return part.origin + (device ? ", on " + device_line(*device) : "") + with_variant(variant);
}

Html part_heading(const char* heading, const std::string& where, const TimingContext& timing = {}) {
  return Html::tag("h3", heading) +
         faint(where + (timing.conditions ? "; " + conditions_line(*timing.conditions) : ""));
}

// Sorts the parts into sections. It refers to them, so they must outlive it.
class Page {
 public:
  void add(const ReportPart& part) {
    // An edit is shown once, although many results may have it.
    const bool is_repeated = !part.patch.empty() && !patches_.insert(part.patch).second;
    const PartOrigin origin{part.origin, is_repeated ? "" : part.patch};
    std::visit([&](const auto& result) { this->add(origin, result); }, part.result);
  }

  // The gains of `optimize`, a table of contents with each dispatch's verdicts, and the sections.
  Html html() const {
    std::vector<std::string> headings{""};
    headings.insert(headings.end(), devices_.begin(), devices_.end());
    const bool has_speeds =
        std::ranges::any_of(sections_, [](const Section& one) { return !one.speeds.empty(); });
    if (has_speeds) headings.emplace_back("variants");
    std::vector<std::vector<Html>> contents;
    Html body;
    std::vector<CaptureIdentity> captures;
    for (const Section& section : sections_) captures.push_back(section.capture);
    for (const Section& section : sections_) {
      const std::string heading = section.heading + distinction(section.capture, captures);
      const std::string id = strf("part{}", contents.size() + 1);
      const Html inside =
          section.body + statistics_html(section.statistics) + section.without_statistics;
      contents.push_back({inside.markup().empty() ? Html(heading)
                                                  : Html::tag("a", {{"href", "#" + id}}, heading)});
      for (const std::string& device : devices_)
        contents.back().push_back(section.verdicts.contains(device) ? section.verdicts.at(device)
                                                                    : Html());
      if (has_speeds) contents.back().emplace_back();
      for (const auto& [variant, speed] : section.speeds)
        contents.back().back() += Html::tag("p", speed);
      if (!inside.markup().empty()) body += Html::tag("h2", {{"id", id}}, heading) + inside;
    }
    return lead_ + (sections_.empty() ? Html() : html_table(headings, contents)) + body;
  }

 private:
  void add(const PartOrigin& part, const FailedCommand& failed) {
    section_for(strf("{}: {}", failed.command, failed.path.empty() ? part.origin : failed.path))
        .body += Html::tag("pre", failed.error.message);
  }
  void add(const PartOrigin& part, const ProfileResult& profile) {
    section_for("profile: " + part.origin).body += part_html(profile);
  }
  void add(const PartOrigin& part, const DiffResult& diff) {
    section_for("diff: " + part.origin).body += Html::tag("pre", diff_text(diff));
  }
  void add(const PartOrigin& part, const TryResult& tried) {
    Section& section = section_for("try: " + tried.path);
    const Html html = Html::tag("pre", try_text(tried));
    // Each capture of a set has the same run in its history.
    if (section.body.markup().find(html.markup()) == std::string::npos) section.body += html;
    section.body += folded_diff("The edit", part.patch);
    if (tried.gpu_time)
      add_speed(section, tried.variant,
                speed_html(tried.gpu_time->speed) + " " + tried.variant + ", in the application");
  }
  void add(const PartOrigin&, const OptimizeResult& result) { lead_ += part_html(result); }
  void add(const PartOrigin& part, const CaptureInfo& info) {
    section_for(info.capture).body += part_html(info, part.patch);
  }
  void add(const PartOrigin& part, const CheckEntry& entry) {
    Section& section = section_for(entry.capture);
    add_verdict(
        section,
        (entry.device ? device_line(*entry.device) : part.origin) + with_variant(entry.variant),
        !entry.variant.empty() && entry.check.passed() &&
                entry.judgement.status != VariantStatus::kOk
            ? html_badge(name_of(entry.judgement.status), Tone::kBad)
            : verdict_badge(entry.check.verdict));
    section.body += check_html(where_text(part, entry.device, entry.variant), entry);
  }
  void add(const PartOrigin& part, const CaptureRun& run) {
    Section& section = section_for(run.capture);
    if (run.variant.empty())
      add_verdict(section, device_line(run.device), verdict_badge(run.check.verdict));
    section.body += part_heading("Replay", where_text(part, run.device, run.variant), run.timing) +
                    part_html(run);
  }
  void add(const PartOrigin& part, const Comparison& result) {
    add_comparison("Comparison", part, result, part_html(result, part.patch));
  }
  void add(const PartOrigin& part, const TuneResult& result) {
    add_comparison("Search", part, result, part_html(result, part.patch));
  }
  void add(const PartOrigin& part, const PgoResult& result) {
    add_comparison("Hints", part, result, part_html(result));
  }
  void add(const PartOrigin& part, const BranchesResult& result) {
    add_instrumented("Branches", part, result, part_html(result));
  }
  void add(const PartOrigin& part, const SanitizeResult& result) {
    add_instrumented("Sanitizer", part, result, part_html(result));
  }
  void add(const PartOrigin& part, const ShowResult& result) {
    section_for(result.capture).body +=
        part_heading("Values", where_text(part, {}, result.variant)) + part_html(result);
  }

  void add(const PartOrigin&, const ShaderStats& shader) {
    Section& section = section_for(shader.capture);
    for (const TargetStats& stats : shader.targets) {
      add_statistics(section, stats.target, stats.baseline);
      for (const StatsEntry& variant : stats.variants)
        add_statistics(section, stats.target, variant);
    }
  }

  void add_comparison(const char* heading, const PartOrigin& part, const Comparison& result,
                      const Html& html) {
    Section& section = section_for(result.capture);
    section.body += part_heading(heading, where_text(part, result.device), result.timing) + html;
    for (const VariantResult& variant : result.variants)
      add_speed(section, variant.label + (result.device ? device_line(*result.device) : ""),
                verdict_badge(variant) + " " +
                    (variant.speed.ratio ? ratio_text(variant.speed.ratio) + " " : "") +
                    variant.label);
  }

  // A history gives its latest run first.
  static void add_speed(Section& section, const std::string& key, const Html& html) {
    if (std::ranges::none_of(section.speeds, [&](const auto& one) { return one.first == key; }))
      section.speeds.emplace_back(key, html);
  }

  void add_instrumented(const char* heading, const PartOrigin& part,
                        const InstrumentedResult& result, const Html& html) {
    section_for(result.capture).body +=
        part_heading(heading, where_text(part, result.device, result.variant)) + html;
  }

  void add_statistics(Section& section, const StatsTarget& target, const StatsEntry& entry) {
    if (!entry.broken_limits.empty())
      add_verdict(section, gpu_of(target), html_badge("breaks a limit", Tone::kBad));
    if (entry.compiled.statistics) return section.statistics.push_back({&target, &entry});
    section.without_statistics += faint(
        strf("{} on {}: {}", entry.label, gpu_of(target),
             entry.error ? entry.error->message : "none: " + entry.compiled.statistics.why_not));
  }

  // Every distinct verdict is shown, so that no later one can hide a failure.
  void add_verdict(Section& section, const std::string& device, const Html& badge) {
    devices_.insert(device);
    Html& cell = section.verdicts[device];
    if (cell.markup().find(badge.markup()) == std::string::npos) cell += badge + " ";
  }

  Section& section_for(const CaptureIdentity& capture) {
    return section_for(title(capture), capture);
  }
  // A result of an earlier release lacks the push constants.
  Section& section_for(const std::string& heading, const CaptureIdentity& capture = {}) {
    const auto found = std::ranges::find_if(sections_, [&](const Section& one) {
      return one.heading == heading &&
             (!one.capture.pushed || !capture.pushed || one.capture.pushed == capture.pushed);
    });
    return found != sections_.end() ? *found : sections_.emplace_back(Section{heading, capture});
  }

  Html lead_;
  std::vector<Section> sections_;
  std::set<std::string> patches_;
  std::set<std::string> devices_;
};

}  // namespace

std::string html_report(const ReportContent& content) {
  Page page;
  for (const ReportPart& part : content.parts) page.add(part);
  return html_page("vkreplay report",
                   Html::tag("h1", "vkreplay report") + page.html() + notes_html(content.notes));
}

}  // namespace vkr::report
