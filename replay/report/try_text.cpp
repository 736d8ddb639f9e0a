#include "replay/report/try_text.h"

#include "replay/report/compare_text.h"
#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string rejection_text(const TryResult& result) {
  const FurtherCheck& last = result.further_checks.back();
  const std::string heading = strf(
      "{} passes on {}, but not on {}, {} groups, occurrence {}, which it also reaches in the "
      "application",
      result.variant, result.path, last.name.empty() ? last.shader : last.name,
      groups_text(last.groups), last.occurrence);
  return strf(
      "{}.\n{}{}{}\nTo capture that dispatch: {}\n", heading,
      last.push_constants.empty() ? "" : strf("Its push constants are {}.\n", last.push_constants),
      variant_details(result.variant, last.variant), note_lines(result.notes),
      last.capture_command);
}

// Why the variant is suspect or lacks a check, from the first dispatch on which it is.
std::string suspicion_text(const TryResult& result) {
  for (const VariantResult* checked : result.checks())
    if (checked->status() == VariantStatus::kSuspect)
      return variant_details("The variant is suspect:", *checked);
  for (const VariantResult* checked : result.checks())
    if (checked->check.passed() && checked->status() == VariantStatus::kNotChecked)
      return variant_details("The variant is not-checked:", *checked);
  return "";
}

std::string coverage_text(const TriedShape& shape) {
  const ShapeCoverage& coverage = shape.coverage;
  if (shape.checked) return "";
  if (!coverage.problem.empty() || coverage.push_kinds == 0) return ", not checked";
  return strf(", checked with {} of {} push-constant values", coverage.push_kinds_checked,
              coverage.push_kinds);
}

}  // namespace

std::string try_text(const TryResult& result) {
  if (result.rejected && !result.further_checks.empty()) return rejection_text(result);
  if (!result.gpu_time) return compare_text(result.replay) + note_lines(result.notes);
  Table table({"", ">original", ">variant", "verdict", ">ratio", "95% interval", ">predicted"});
  const auto add = [&](const std::string& name, const TriedTime& time) {
    table.add({name, time_text(time.original_ns), time_text(time.variant_ns),
               name_of(time.speed.verdict), ratio_text(time.speed.ratio),
               interval_text(time.speed.interval), ratio_text(time.predicted_ratio)});
  };
  for (const TriedShape& shape : result.shapes)
    add(strf("{}, {} groups, {}{}", shape.name.empty() ? shape.shader : shape.name,
             groups_text(shape.groups), count_text(shape.count, "time"), coverage_text(shape)),
        shape.time);
  add("all GPU time", *result.gpu_time);
  if (const Measured<TriedWallTime>& wall = result.wall_time)
    add("wall time", {wall->original_s * 1e9, wall->variant_s * 1e9, wall->speed});
  const bool edit_is_faster = result.gpu_time->speed.is_faster() && result.variant == "--edited" &&
                              result.status() == VariantStatus::kOk;
  return strf("{} in the application, {} ({})\n\n{}{}{}", result.variant,
              count_text(result.rounds, "round"), name_of(result.mode),
              table.text() + suspicion_text(result), note_lines(result.notes),
              edit_is_faster ? next_line("source", result.path, {"--patch"}) : "");
}

}  // namespace vkr::report
