#include "replay/report/html_parts.h"

#include "replay/report/branches_text.h"
#include "replay/report/html_charts.h"
#include "replay/report/info_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

Html folded(const std::string& summary, const Html& inside, bool open) {
  return Html::tag("details", {{"open", open ? "open" : ""}},
                   Html::tag("summary", summary) + inside);
}

Html under_heading(const std::string& heading, const Html& html) {
  return html.markup().empty() || heading.empty() ? html : Html::tag("h4", heading) + html;
}

Html output_html(const OutputCheck& check, const std::optional<Failure>& error = std::nullopt) {
  if (error) return Html::tag("pre", error->message);
  if (check.verdict == OutputVerdict::kBitExact) return {};
  Html html = Html::tag("pre", check_lines(check));
  for (const Mismatch& mismatch : check.mismatches) html += mismatch_map(mismatch);
  return html;
}

Html findings_html(const std::vector<ReportedFinding>& findings) {
  Html html;
  for (const ReportedFinding& finding : findings)
    html += Html::tag("p", {{"class", finding.permitted ? "faint" : "bad"}}, finding_line(finding));
  return html;
}

Html shader_details(const MeasuredShader& shader, const std::optional<Failure>& error) {
  return output_html(shader.check, error) + findings_html(shader.findings) +
         folded_diff("ISA diff", shader.compiled.isa_diff.value_or(""));
}

Html timing_table(const std::string& baseline_label, const std::optional<MeasuredShader>& baseline,
                  const std::vector<VariantResult>& variants) {
  std::vector<measure::Summary> times;
  if (baseline && baseline->time) times.push_back(*baseline->time);
  for (const VariantResult& variant : variants)
    if (variant.time) times.push_back(*variant.time);
  const Distributions distributions(times);
  std::vector<std::vector<Html>> rows;
  const auto add = [&](std::vector<Html> cells, const MeasuredShader& shader, Tone tone) {
    cells.emplace_back(median_text(shader.time));
    cells.push_back(shader.time ? distributions.chart(*shader.time, tone) : Html());
    cells.push_back(verdict_badge(shader.check.verdict));
    rows.push_back(std::move(cells));
  };
  if (baseline) add({baseline_label, "", "", ""}, *baseline, Tone::kNeutral);
  for (const VariantResult& variant : variants)
    add({variant.label, verdict_badge(variant), ratio_text(variant.speed.ratio),
         interval_text(variant.speed.interval)},
        variant, tone_of(variant.speed.verdict));
  if (rows.empty()) return {};
  return html_table(
      {"shader", "verdict", ">ratio", ">interval", ">median", distributions.heading(), "output"},
      rows);
}

Html comparison_html(const Comparison& result, const std::vector<VariantResult>& variants,
                     const std::string& patch) {
  Html html = timing_table("captured", result.baseline, variants);
  if (result.baseline)
    html += under_heading("captured", shader_details(*result.baseline, std::nullopt));
  for (const VariantResult& variant : variants)
    html += under_heading(variant.label,
                          shader_details(variant, variant.error) + notes_html(variant.notes));
  return html + folded_diff("The edit", patch) + notes_html(result.notes);
}

Html winner_paragraph(bool has_winner) {
  return Html::tag("p", has_winner ? "The winner, measured afresh:"
                                   : "Nothing is clearly faster than the captured shader.");
}

}  // namespace

Html faint(const std::string& text) {
  return text.empty() ? Html() : Html::tag("p", {{"class", "faint"}}, text);
}

Html notes_html(const Notes& notes) {
  Html html;
  for (const std::string& note : notes.all()) html += faint("Note: " + note);
  return html;
}

Html folded_diff(const std::string& summary, const std::string& diff) {
  constexpr size_t kMaxOpenBytes = 3000;
  return diff.empty() ? Html() : folded(summary, html_diff(diff), diff.size() < kMaxOpenBytes);
}

Html check_html(const std::string& heading, const CheckEntry& result) {
  return under_heading(heading, output_html(result.check, result.error) +
                                    findings_html(result.findings) + notes_html(result.notes));
}

Html part_html(const CaptureInfo& info, const std::string& patch) {
  const std::string there = in_application_line(info.in_application);
  return faint(strf("Captured from {} on {}.{}", info.application.program,
                    device_line(device_name(info.device)),
                    there.empty() ? "" : " There: " + there + ".")) +
         folded("Bindings and constants", Html::tag("pre", one_info_text(info)), false) +
         folded_diff("The source as it is now", patch);
}

Html part_html(const Comparison& result, const std::string& patch) {
  return comparison_html(result, result.variants, patch);
}

Html part_html(const TuneResult& result, const std::string& patch) {
  return parameter_table(result.candidates) + winner_paragraph(!result.winner.empty()) +
         comparison_html(result, result.variants, patch);
}

Html part_html(const PgoResult& result) {
  return winner_paragraph(result.winner.has_value()) +
         comparison_html(result, result.winner ? result.variants : result.candidates, "");
}

Html part_html(const ProfileResult& profile) {
  constexpr size_t kMaxRows = 30;
  std::vector<std::vector<Html>> rows;
  for (const ProfileRow& row : profile.rows) {
    if (rows.size() == kMaxRows) break;
    rows.push_back({row.name.empty() ? row.shader : row.name, groups_text(row.groups),
                    whole_text(row.count), fine_time_text(row.median_ns.value),
                    fine_time_text(row.total_ns.value), percent(row.share.value),
                    row.share ? share_bar(*row.share) : Html()});
  }
  return faint(strf("{} of {} on {}{}", count_text(profile.count, "dispatch"),
                    count_text(profile.rows.size(), "shape"), devices_line(profile.devices),
                    rows.size() < profile.rows.size() ? "; the costliest" : "")) +
         html_table({"pipeline", "groups", ">count", ">median", ">total", ">share", ""}, rows);
}

Html part_html(const CaptureRun& run) {
  MeasuredShader shader{run.check};
  if (run.time) shader.time = run.time->summary;
  return timing_table(run.variant.empty() ? "captured" : run.variant, shader, {}) +
         output_html(run.check) + notes_html(run.notes);
}

Html part_html(const BranchesResult& result) {
  Html listings;
  for (const SourceCounts& source : result.sources)
    listings += counted_listing(source, result.branches);
  if (result.sources.empty()) listings = Html::tag("pre", one_branches_text(result));
  return folded("Invocations, share of executed instructions, and branches", listings, true) +
         output_html(result.check) + notes_html(result.notes);
}

Html part_html(const SanitizeResult& result) {
  return (result.findings.empty() ? Html::tag("p", "No fault was found.") : Html()) +
         output_html(result.check) + findings_html(result.findings) + notes_html(result.notes);
}

}  // namespace vkr::report
