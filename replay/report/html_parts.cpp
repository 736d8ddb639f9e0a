#include "replay/report/html_parts.h"

#include <algorithm>

#include "common/os/program_name.h"
#include "replay/report/branches_text.h"
#include "replay/report/html_charts.h"
#include "replay/report/info_text.h"
#include "replay/report/optimize_text.h"
#include "replay/report/phrases.h"
#include "replay/report/profile_text.h"
#include "replay/report/show_text.h"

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

Html checks_html(const Judgement& judgement) {
  if (judgement.checks.empty()) return {};
  Html lines;
  for (const VariantCheck& check : judgement.checks)
    lines += Html::tag(
        "p", strf("{} {}: {}", name_of(check.name), name_of(check.outcome), check.reason));
  return folded(strf("Checks: {}", name_of(judgement.status)), lines,
                judgement.status == VariantStatus::kNotChecked);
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
    html += under_heading(variant.label, shader_details(variant, variant.error) +
                                             checks_html(variant.judgement) +
                                             notes_html(variant.notes));
  return html + folded_diff("The edit", patch) + notes_html(result.notes);
}

Html winner_paragraph(bool has_winner) {
  return Html::tag("p", has_winner ? "The winner, measured afresh:"
                                   : "Nothing is clearly faster than the captured shader.");
}

Html changes_html(const OptimizeResult& result, bool with_reasons) {
  const std::vector<ShapeChange>& changes = with_reasons ? result.rejected : result.changes;
  std::vector<std::string> headings{"shape",     "change", "in the application",
                                    "in replay", "status", "output"};
  headings.emplace_back(with_reasons ? "reason" : "basis");
  const bool has_hints = !with_reasons && std::ranges::any_of(changes, [](const ShapeChange& one) {
    return !one.rewrites.empty();
  });
  if (has_hints) headings.emplace_back("the same in the source");
  std::vector<std::vector<Html>> rows;
  for (const ShapeChange& one : changes) {
    rows.push_back(
        {shape_text(one.capture, result), settings_text(one), speed_html(one.speed),
         speed_html(one.replay),
         html_badge(name_of(one.judgement.status),
                    one.judgement.status == VariantStatus::kOk ? Tone::kGood : Tone::kBad),
         verdict_badge(one.check.verdict)});
    rows.back().emplace_back(with_reasons ? one.reason : basis_text(one));
    std::vector<std::string> hints;
    for (const AppliedRewrite& rewrite : one.rewrites) hints.push_back(rewrite.hint);
    if (has_hints) rows.back().emplace_back(join(hints, "; "));
  }
  return rows.empty() ? Html() : html_table(headings, rows);
}

Html suggestions_html(const OptimizeResult& result) {
  std::vector<std::vector<Html>> rows;
  for (const Suggestion& one : result.suggestions)
    rows.push_back({one.id, shape_text(one.capture, result), settings_text(one),
                    suggested_gain_text(one),
                    verdict_badge(one.check.verdict) + faint(join(one.checked, "; ")),
                    join(one.not_checked, "; ")});
  return rows.empty()
             ? Html()
             : html_table({"id", "shape", "change", "gain", "checked", "not checked"}, rows);
}

Html searched_shapes_html(const OptimizeResult& result) {
  std::vector<std::vector<Html>> rows;
  for (const SearchedShape& one : result.shapes)
    rows.push_back({shape_text(one.capture, result), percent(one.share),
                    (one.bounds ? Html(bound_line(*one.bounds)) +
                                      faint(replace_all(bounds_lines(*one.bounds), "\n", "; "))
                                : Html()) +
                        notes_html(one.notes),
                    whole_text(one.candidates)});
  return rows.empty() ? Html() : html_table({"shape", ">share", "bound by", ">tried"}, rows);
}

}  // namespace

Html speed_html(const TimeRatio& speed) {
  if (!speed.ratio) return {};
  return html_badge(name_of(speed.verdict), tone_of(speed.verdict)) + " " + ratio_text(speed.ratio);
}

Html part_html(const OptimizeResult& result) {
  const bool has_gain = result.gpu_time && result.gpu_time->speed.is_faster();
  Html html =
      Html::tag("p", {{"class", has_gain ? "lead good" : "lead"}}, gain_line(result)) +
      faint(strf("{}, on {}", os::program_name(result.application), device_line(result.device)));
  html += gain_chart(result);
  if (result.rounds > 0 && result.gpu_time)
    html += Html::tag("p", "GPU time: " + speed_html(result.gpu_time->speed));
  if (result.wall_time) html += Html::tag("p", "Wall time: " + speed_html(result.wall_time->speed));
  html += under_heading("Changes", changes_html(result, false)) +
          under_heading("Suggestions, which are not applied", suggestions_html(result));
  if (!result.rejected.empty())
    html += folded(count_text(result.rejected.size(), "rejected candidate"),
                   changes_html(result, true), false);
  return html +
         under_heading("The costliest shapes, before the changes", searched_shapes_html(result)) +
         notes_html(result.notes);
}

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
  return under_heading(heading,
                       output_html(result.check, result.error) + findings_html(result.findings) +
                           (result.variant.empty() ? Html() : checks_html(result.judgement)) +
                           notes_html(result.notes));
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
                    difference_of(row, profile.rows), whole_text(row.count),
                    fine_time_text(row.median_ns.value), fine_time_text(row.total_ns.value),
                    percent(row.share.value), row.share ? share_bar(*row.share) : Html()});
  }
  return faint(strf("{} of {} on {}{}", count_text(profile.count, "dispatch"),
                    count_text(profile.rows.size(), "shape"), devices_line(profile.devices),
                    rows.size() < profile.rows.size() ? "; the costliest" : "")) +
         html_table({"pipeline", "groups", "", ">count", ">median", ">total", ">share", ""}, rows);
}

Html part_html(const CaptureRun& run) {
  MeasuredShader shader{run.check};
  if (run.time) shader.time = run.time->summary;
  return timing_table(run.variant.empty() ? "captured" : run.variant, shader, {}) +
         faint(run.bounds ? "Bound by " + bound_line(*run.bounds) + "." : "") +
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

Html part_html(const ShowResult& result) {
  Html html;
  for (const ShownBinding& binding : result.bindings) {
    const ValueSummary summary = binding.after.value_or(binding.before);
    html += Html::tag("p", strf("{}: {} {} values, of which {} are NaN and {} are infinite",
                                binding_title(binding), summary.count, scalar_name(binding.type),
                                summary.nans, summary.infinities)) +
            heat_map_chart(binding.value_map, "The largest magnitude");
    if (binding.error_map) html += heat_map_chart(*binding.error_map, "The largest error");
  }
  return html;
}

}  // namespace vkr::report
