#include "replay/report/comparison_text.h"

#include <algorithm>
#include <set>

#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

// The main statistics get a column if any row has them, and the others only if rows differ in them.
std::vector<Statistic> statistics_to_show(const std::vector<const MeasuredShader*>& rows) {
  std::vector<Statistic> shown;
  for (const Statistic which : all_statistics()) {
    std::set<uint64_t> values;
    for (const MeasuredShader* row : rows)
      if (const auto value = row->compiled.statistic(which)) values.insert(*value);
    const bool is_main =
        which == Statistic::kVgprs || which == Statistic::kLdsBytes || which == Statistic::kWaves;
    if (values.size() >= (is_main ? 1U : 2U)) shown.push_back(which);
  }
  return shown;
}

std::vector<std::string> check_details(const OutputCheck& check) {
  const bool is_plain = check.verdict == OutputVerdict::kBitExact && check.reason.empty();
  if (is_plain || check.runs == 0) return {};
  return {check_lines(check)};
}

void add_code_details(const MeasuredShader& shader, std::vector<std::string>& lines) {
  for (const ReportedFinding& finding : shader.findings)
    lines.push_back(variant_finding_line(finding));
  if (const std::string mix = mix_line(shader.compiled); !mix.empty()) lines.push_back(mix);
  if (const auto& diff = shader.compiled.isa_diff)
    lines.push_back(diff->empty() ? "the ISA is the same" : *diff);
}

std::string details_block(const std::string& heading, const std::vector<std::string>& lines) {
  return lines.empty() ? "" : strf("\n{}\n{}", heading, indented(join(lines, "\n")));
}

}  // namespace

std::string checks_line(const Judgement& judgement) {
  std::vector<std::string> parts;
  bool is_complete = true;
  for (const VariantCheck& check : judgement.checks) {
    if (check.outcome == Outcome::kNotApplicable) continue;
    parts.push_back(strf("{} {}", name_of(check.name), name_of(check.outcome)));
    if (check.name != CheckName::kOutput &&
        (check.outcome == Outcome::kPartial || check.outcome == Outcome::kFailed))
      is_complete = false;
  }
  return is_complete ? "" : "checks: " + join(parts, ", ");
}

std::string verdict_text(const VariantResult& variant) {
  if (variant.error) return "failed";
  if (variant.check.verdict == OutputVerdict::kDiffers) return "wrong";
  std::string speed = name_of(variant.speed.verdict);
  if (std::ranges::any_of(variant.findings, breaks_a_rule)) return speed + ", breaks a rule";
  if (!variant.check.passed() || variant.status() == VariantStatus::kOk) return speed;
  return strf("{}, {}", speed, name_of(variant.status()));
}

std::string comparison_heading(const Comparison& result) {
  std::string text = title(result.capture);
  if (result.device) text += "\non " + device_line(*result.device);
  if (result.timing.conditions) text += "; " + conditions_line(*result.timing.conditions);
  if (result.timing.in_application)
    text += "\nin the application: " + in_application_line(result.timing);
  return text + "\n\n";
}

Table variants_table(const std::optional<MeasuredShader>& baseline,
                     std::span<const VariantResult> variants) {
  std::vector<const MeasuredShader*> rows;
  if (baseline) rows.push_back(&*baseline);
  for (const VariantResult& variant : variants) rows.push_back(&variant);
  const std::vector<Statistic> shown = statistics_to_show(rows);
  Table::Row headings{"variant", "verdict", ">ratio", "interval", ">time", "output"};
  for (const Statistic which : shown) headings.push_back(">" + statistic_label(which));
  Table table(headings);
  const auto add = [&](Table::Row cells, const MeasuredShader& shader) {
    cells.insert(cells.end(), {median_text(shader.time), name_of(shader.check.verdict)});
    for (const Statistic which : shown)
      cells.push_back(whole_text(shader.compiled.statistic(which)));
    table.add(std::move(cells));
  };
  if (baseline) add({"captured", "", "", ""}, *baseline);
  for (const VariantResult& variant : variants)
    add({variant.label, verdict_text(variant), ratio_text(variant.speed.ratio),
         interval_text(variant.speed.interval)},
        variant);
  return table;
}

std::string variant_details(const std::string& heading, const VariantResult& variant) {
  std::vector<std::string> lines =
      variant.error ? std::vector{variant.error->message} : check_details(variant.check);
  // The other causes already show in the table or in the output check.
  if (variant.unsure_cause == UnsureCause::kOutputUnproved)
    lines.push_back(name_of(*variant.unsure_cause));
  for (const AppliedRewrite& one : variant.rewrites)
    lines.push_back(strf("{}: {}. In the source: {}", one.name, one.summary, one.hint));
  add_code_details(variant, lines);
  if (const auto& among = variant.in_sequence)
    lines.push_back(
        strf("with the dispatches around it, steps {} together: {}, ratio {} ({}) of {}",
             among->steps, name_of(among->speed.verdict), ratio_text(among->speed.ratio),
             interval_text(among->speed.interval), time_text(among->captured_ns)));
  if (const std::string line = checks_line(variant.judgement); !line.empty()) lines.push_back(line);
  lines.insert(lines.end(), variant.notes.all().begin(), variant.notes.all().end());
  return details_block(heading, lines);
}

std::string comparison_details(const Comparison& result) {
  std::string text;
  if (result.baseline) {
    std::vector<std::string> lines = check_details(result.baseline->check);
    add_code_details(*result.baseline, lines);
    text = details_block("captured", lines);
  }
  bool sampling_ended = false;
  for (const VariantResult& variant : result.variants) {
    text += variant_details(variant.label, variant);
    sampling_ended = sampling_ended || variant.unsure_cause == UnsureCause::kSamplingEnded;
  }
  if (sampling_ended && !result.stopped)
    text += "\nSampling ended before each verdict was clear; --budget gives it longer.\n";
  if (result.stopped) text += strf("\nStopped early: {}\n", *result.stopped);
  return text + note_lines(result.notes);
}

std::string comparison_text(const Comparison& result) {
  return comparison_heading(result) + variants_table(result.baseline, result.variants).text() +
         comparison_details(result);
}

std::string rounding_hint(const std::vector<VariantResult>& variants) {
  for (const VariantResult& variant : variants)
    for (const Mismatch& mismatch : variant.check.mismatches) {
      const measure::Difference& difference = mismatch.difference;
      if (!difference.tolerated && is_float(mismatch.type) && difference.nmse > 0 &&
          difference.needed_nmse() < 1e-7 && difference.beyond_tolerance == 0)
        return "Errors this small may be rounding; --nmse 1e-7 would allow them.\n";
      if (!difference.tolerated && mismatch.type == Scalar::kU8 && difference.max_absolute == 1)
        return "In 8-bit texels, errors of 1 may be rounding; --atol 1 would allow them.\n";
    }
  for (const VariantResult& variant : variants)
    if (std::ranges::any_of(variant.findings, &ReportedFinding::may_be_rounding))
      return "If an edit only rounds differently, allow that: --nmse 1e-7 for floats, or --atol 1 "
             "for 8-bit texels.\n";
  return "";
}

std::string next_step(const Comparison& result) {
  // Only the application's own code can run other shaders in place of several dispatches.
  if (result.capture.steps) return rounding_hint(result.variants);
  for (const VariantResult& variant : result.variants)
    if (variant.speed.is_faster() && variant.status() == VariantStatus::kOk)
      return next_line("try", result.capture.path, {variant.label, result.tolerance, "-- APP"});
  return rounding_hint(result.variants);
}

}  // namespace vkr::report
