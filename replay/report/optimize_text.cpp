#include "replay/report/optimize_text.h"

#include <algorithm>

#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"
#include "replay/store/optimized_folder.h"

namespace vkr::report {
namespace {

std::string gain_text(const TimeRatio& speed) {
  const auto gain = [](double ratio) { return 100 * (1 / ratio - 1); };
  return strf("{:.1f}% faster (95% interval {:.1f}% to {:.1f}%)", gain(speed.ratio.value()),
              gain(speed.interval.value().high), gain(speed.interval.value().low));
}

std::string heading_of(const ShapeChange& change, const OptimizeResult& result) {
  return shape_text(change.capture, result) + (change.sizes.empty() ? "" : ", " + change.sizes) +
         (change.is_new ? "" : " (from an earlier run)");
}

std::string change_lines(const ShapeChange& change, const OptimizeResult& result) {
  const std::string checks = checks_line(change.judgement);
  return strf("{}: {}\n  {}\n  {}\n  {}, {}; time ratio {} in the application and {} in replay\n",
              change.id, heading_of(change, result), settings_text(change), basis_text(change),
              name_of(change.judgement.status), name_of(change.check.verdict),
              ratio_text(change.speed.ratio), ratio_text(change.replay.ratio)) +
         indented((checks.empty() ? "" : checks + "\n") + hint_lines(change.rewrites));
}

std::string suggestions_text(const OptimizeResult& result) {
  if (result.suggestions.empty()) return "";
  std::string text;
  for (const Suggestion& one : result.suggestions) {
    text += strf("{}: {}\n  {}\n  {}\n", one.id, heading_of(one, result), settings_text(one),
                 suggested_gain_text(one));
    if (!one.checked.empty())
      text += strf("  checked:\n    {}\n  not checked:\n    {}\n", join(one.checked, "\n    "),
                   join(one.not_checked, "\n    "));
    if (one.draft)
      text += strf("  draft description: {}\n", draft_file(result.output, one).string());
  }
  return strf(
      "\nSuggestions, which are not applied. Each may be wrong on inputs that were not checked:\n"
      "{}If the shader is right with one, accept it: vkreplay optimize -o {} --accept {}\n",
      indented(text), shell_word(result.output),
      result.suggestions.size() == 1 ? result.suggestions[0].id : "ID");
}

std::string rejected_text(const OptimizeResult& result) {
  std::string text;
  for (const ShapeChange& one : result.rejected)
    // A finalist that has only lost to another tells the reader nothing.
    if (!one.speed.is_faster() || result.changes.empty())
      text +=
          strf("{}: {}\n  {}\n", shape_text(one.capture, result), settings_text(one), one.reason);
  return text.empty() ? "" : "\nRejected:\n" + indented(text);
}

std::string shapes_text(const OptimizeResult& result) {
  Table table({"shape", ">share", ">GB/s", ">of peak", ">launch", "fills GPU", "bound by",
               ">most gain", ">tried", ">best"});
  std::string notes;
  for (const SearchedShape& shape : result.shapes) {
    Table::Row row{shape_text(shape.capture, result), percent(shape.share)};
    if (const Measured<measure::Bounds>& bounds = shape.bounds)
      row.insert(row.end(), {strf("{:.1f}", bounds->gb_per_s),
                             percent(bounds->gb_per_s / bounds->device.peak_gb_per_s),
                             percent(bounds->launch_share),
                             bounds->fills_device ? (*bounds->fills_device ? "yes" : "no") : "-",
                             name_of(bounds->bound), percent(bounds->most_gain)});
    row.resize(8, "-");
    row.insert(row.end(), {whole_text(shape.candidates), ratio_text(shape.best_ratio)});
    table.add(std::move(row));
    Notes all = shape.notes;
    if (!shape.reason.empty()) all.add(shape.reason);
    if (shape.candidates == 0) all.add(shape.refusals);
    for (const std::string& note : all.all())
      notes += strf("{}: {}\n", shape_text(shape.capture, result), note);
  }
  return "\nThe costliest shapes, before the changes:\n" + table.text("  ") + indented(notes);
}

}  // namespace

Table times_table(const OptimizeResult& result) {
  Table table({"", ">original", ">optimized", "verdict", ">ratio", "95% interval"});
  const auto add = [&](const char* name, const TriedTime& time) {
    table.add({name, time_text(time.original_ns), time_text(time.variant_ns),
               name_of(time.speed.verdict), ratio_text(time.speed.ratio),
               interval_text(time.speed.interval)});
  };
  if (result.gpu_time) add("GPU time", *result.gpu_time);
  if (result.running_time) add("running time", *result.running_time);
  if (const Measured<TriedWallTime>& wall = result.wall_time)
    add("wall time", {wall->original_s * 1e9, wall->variant_s * 1e9, wall->speed});
  return table;
}

std::string gain_line(const OptimizeResult& result) {
  if (result.outcome == OptimizeOutcome::kOutOfTime && result.suggestions.empty())
    return "The time ran out before a gain was found. The same command goes on with the search.";
  if (result.outcome == OptimizeOutcome::kNothingToTry && result.suggestions.empty())
    return "Nothing could be tried. The reason stands with each shape.";
  if (!result.gpu_time)
    return result.changes.empty() ? "The search has not ended."
                                  : "The changes have not been timed together in the application.";
  const TimeRatio& speed = result.gpu_time->speed;
  if (result.rounds == 0 && !result.suggestions.empty())
    return strf("No change applies to this application, but {} ran faster in replay.",
                count_text(result.suggestions.size(), "suggestion"));
  if (result.rounds == 0)
    return "Nothing helps: no change that was tried makes the application faster.";
  if (result.outcome == OptimizeOutcome::kFaster && !speed.interval)
    return strf("The application's GPU work ran {:.1f}% faster, in too few rounds for an interval.",
                100 * (1 / speed.ratio.value_or(1) - 1));
  if (!speed.is_faster() || !speed.interval)
    return strf(
        "{}The application's whole GPU time is not clearly less: {:+.1f}%.",
        result.outcome == OptimizeOutcome::kFaster ? "Some shapes are clearly faster. " : "",
        100 * (speed.ratio.value_or(1) - 1));
  if (const auto& running = result.running_time; running && running->speed.is_faster())
    return strf("Once it has started, the application runs {}.", gain_text(running->speed));
  return strf("The application's GPU work runs {}.", gain_text(speed));
}

std::string shape_text(const CaptureIdentity& capture, const OptimizeResult& result) {
  std::vector<CaptureIdentity> others;
  for (const SearchedShape& shape : result.shapes) others.push_back(shape.capture);
  for (const ShapeChange& change : result.changes) others.push_back(change.capture);
  return strf("{}, {} groups{}", capture.name, groups_text(capture.groups),
              distinction(capture, others));
}

std::string settings_text(const ShapeChange& change) {
  std::vector<std::string> parts;
  for (const ChangedSetting& one : change.settings)
    parts.push_back(strf("{} {} → {}", one.name, one.old_value, one.new_value));
  if (!change.edit.empty()) parts.push_back(strf("an edit ({})", change.edit));
  for (const AppliedRewrite& one : change.rewrites) parts.push_back(one.name + ": " + one.summary);
  if (parts.empty()) return change.variant;
  return join(parts, "; ");
}

std::string basis_text(const ShapeChange& change) {
  std::string sizes;
  if (const std::optional<SizeRange>& range = change.range)
    sizes = range->greatest == range->least
                ? strf(", for grids of {} workgroups", range->least)
                : strf(", for grids of {} {} workgroups", range->least,
                       range->greatest ? strf("to {}", *range->greatest) : "or more");
  if (change.rule.basis == Basis::kDescribed) return "described: " + change.description + sizes;
  if (change.rule.basis == Basis::kEquivalent)
    return "equivalent" + (change.range              ? sizes
                           : change.rule.when.groups ? ", for this grid and these push constants"
                                                     : ", wherever its guard holds");
  if (change.edit.empty() && !change.rewrites.empty())
    return "vouched: rewrites of your code" + sizes;
  return strf("vouched: {} as {}{}", change.settings.empty() ? "kept" : "accepted", change.id,
              change.rule.when.groups     ? ""
              : change.rule.when.pipeline ? ", for every dispatch of the pipeline"
                                          : ", for every dispatch of the shader");
}

std::string suggested_gain_text(const Suggestion& suggestion) {
  return strf("time ratio {} in replay, which would save {} of the GPU time",
              ratio_text(suggestion.replay.ratio), percent(suggestion.gain.value_or(0)));
}

std::string optimize_text(const OptimizeResult& result) {
  std::string text =
      strf("{}\non {}; tolerance: {}\n", gain_line(result), device_line(result.device),
           result.tolerance.empty() ? "none" : result.tolerance);
  if (result.rounds > 0) text += "\n" + times_table(result).text("  ");
  if (result.rounds > 0 && result.running_time)
    text +=
        "  The running time covers the repeated work, with the host's share. The wall time adds "
        "the start.\n";
  if (result.outcome == OptimizeOutcome::kFaster && result.wall_time &&
      result.wall_time->speed.verdict == measure::SpeedVerdict::kSlower)
    text +=
        "  Creating the changed pipelines slows the start, so only a longer run than this one "
        "gains.\n";
  if (!result.changes.empty()) text += "\nChanges:\n";
  for (const ShapeChange& change : result.changes) text += indented(change_lines(change, result));
  text += suggestions_text(result) + rejected_text(result) + shapes_text(result) +
          note_lines(result.notes);
  if (result.changes.empty()) return text;
  return text + strf("\n{} has the changes as a table.\n{}",
                     (Path(result.output) / kChangesFile).string(),
                     next_line("apply", result.output, {"-- APP"}));
}

}  // namespace vkr::report
