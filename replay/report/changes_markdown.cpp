#include "replay/report/changes_markdown.h"

#include <algorithm>

#include "common/os/home.h"
#include "replay/report/optimize_text.h"
#include "replay/report/phrases.h"
#include "replay/spirv/rewrite/rewrite.h"
#include "replay/store/optimized_folder.h"

namespace vkr::report {
namespace {

// A single brief measurement cannot tell a smaller loss from noise.
constexpr double kLeastLoss = 1.02;

std::string effect_text(const ShapeEffect& effect) {
  return strf("{} groups{}", groups_text(effect.groups),
              effect.sizes.empty() ? "" : " (" + effect.sizes + ")");
}

// Each shape counts by its time. One that could not be timed counts as unchanged.
double pipeline_ratio(const ShapeChange& change) {
  double before = 0;
  double after = 0;
  for (const ShapeEffect& effect : change.on_pipeline) {
    before += effect.share;
    after += effect.share * effect.time_ratio.value.value_or(1);
  }
  return before > 0 ? after / before : 1;
}

std::string pipeline_verdict(const ShapeChange& change) {
  std::vector<std::string> objections;
  for (const ShapeEffect& effect : change.on_pipeline)
    if (!effect.time_ratio)
      objections.push_back(
          strf("not timed on {}: {}", effect_text(effect), effect.time_ratio.why_not));
    else if (*effect.time_ratio >= kLeastLoss)
      objections.push_back(
          strf("takes {:.0f}% longer on {}", 100 * (*effect.time_ratio - 1), effect_text(effect)));
  if (objections.empty())
    return change.on_pipeline.size() == 1
               ? "faster on the one shape that was searched"
               : strf("loses on none of {} shapes", change.on_pipeline.size());
  return strf("{}: {}", pipeline_ratio(change) < 1 ? "mixed" : "no gain", join(objections, "; "));
}

std::string short_settings_text(const ShapeChange& change) {
  std::vector<std::string> parts;
  for (const ChangedSetting& one : change.settings)
    if (one.id || one.name != "workgroups") parts.push_back(strf("{} {}", one.name, one.new_value));
  for (const AppliedRewrite& one : change.rewrites)
    parts.push_back(Rewrite{one.name, one.value}.text());
  return join(parts, "; ");
}

// In the source, a change is made to all shapes of its pipeline.
std::string pipelines_markdown(const std::vector<ShapeChange>& changes) {
  std::vector<const ShapeChange*> best;
  for (const ShapeChange& change : changes) {
    if (change.on_pipeline.empty()) continue;
    const auto known = std::ranges::find_if(best, [&](const ShapeChange* one) {
      return one->capture.shader == change.capture.shader &&
             one->rule.when.pipeline == change.rule.when.pipeline;
    });
    if (known == best.end())
      best.push_back(&change);
    else if (pipeline_ratio(change) < pipeline_ratio(**known))
      *known = &change;
  }
  if (best.empty()) return "";
  Table verdicts({"Pipeline", "Best single change", ">Time ratio", "Verdict"});
  Table shapes({"Pipeline", "Grid", "Sizes", ">Share of GPU time", ">Time ratio"});
  for (const ShapeChange* change : best) {
    verdicts.add({change->capture.name, short_settings_text(*change),
                  ratio_text(pipeline_ratio(*change)), pipeline_verdict(*change)});
    for (const ShapeEffect& effect : change->on_pipeline)
      shapes.add({change->capture.name, groups_text(effect.groups), effect.sizes,
                  percent(effect.share), ratio_text(effect.time_ratio.value)});
  }
  return strf("\nIf one change were made to a whole pipeline, replay gives these times:\n\n{}\n{}",
              verdicts.markdown(), shapes.markdown());
}

}  // namespace

std::string changes_markdown(const OptimizeResult& result) {
  Table changes(
      {"Pipeline", "Grid", "Setting", ">Old", ">New", "Output", ">Time ratio", "Basis", "Sizes"});
  Table hints({"Pipeline", "Grid", "Rewrite", "The same in the source"});
  std::vector<CaptureIdentity> shapes;
  for (const ShapeChange& change : result.changes) shapes.push_back(change.capture);
  for (const ShapeChange& change : result.changes) {
    const std::string grid =
        groups_text(change.capture.groups) + distinction(change.capture, shapes);
    std::vector<ChangedSetting> rows = change.settings;
    if (!change.edit.empty()) rows.push_back({.name = "edit", .new_value = change.edit});
    for (const AppliedRewrite& one : change.rewrites) {
      rows.push_back({.name = "rewrite", .new_value = Rewrite{one.name, one.value}.text()});
      hints.add({change.capture.name, grid, one.summary, one.hint});
    }
    if (rows.empty()) rows.push_back({.name = "variant", .new_value = change.variant});
    for (const ChangedSetting& one : rows) {
      const auto once = [&](const std::string& text) { return &one == rows.data() ? text : ""; };
      changes.add({once(change.capture.name), once(grid), one.name, one.old_value, one.new_value,
                   once(name_of(change.check.verdict)), once(ratio_text(change.speed.ratio)),
                   once(basis_text(change)), once(change.sizes)});
    }
  }
  Table conditions({"Program", "Device", "Tolerance"});
  conditions.add({join(result.application, " "), device_line(result.device),
                  result.tolerance.empty() ? "none" : result.tolerance});
  return strf("{}\n\n{}{}{}{}{}", gain_line(result), conditions.markdown(),
              result.rounds > 0 ? "\n" + times_table(result).markdown() : "",
              changes.empty() ? "" : "\n" + changes.markdown(), pipelines_markdown(result.changes),
              hints.empty() ? "" : "\n" + hints.markdown());
}

void write_changes_markdown(const Path& folder, const OptimizeResult& result) {
  replace_file(folder / kChangesFile, bytes_of(os::without_home(changes_markdown(result))));
}

}  // namespace vkr::report
