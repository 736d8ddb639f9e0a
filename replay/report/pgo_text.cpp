#include "replay/report/pgo_text.h"

#include <algorithm>

#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string hint_place(const ReportedHint& hint) {
  return hint.place.line ? place_text(hint.place) : strf("block %{}", hint.block);
}

std::string winner_text(const PgoResult& result) {
  const TimeRatio& speed = result.variants.at(0).speed;
  std::string text = strf("\nMeasured afresh, this takes {} of the time ({}):\n",
                          ratio_text(speed.ratio), interval_text(speed.interval));
  for (const ReportedHint& hint : result.winner->hints)
    text += strf("  {}: {} ({})\n", hint_place(hint),
                 hint.attribute.empty() ? "branch weights, which GLSL cannot say" : hint.attribute,
                 hint.reason);
  const Measured<std::string>& file = result.winner->spirv;
  return text + "Attributes need GL_EXT_control_flow_attributes.\n" +
         (file ? next_line("try", result.capture.path, {"--spirv", shell_word(*file), "-- APP"})
               : strf("none: {}\n", file.why_not));
}

std::string one_pgo_text(const PgoResult& result) {
  std::string text;
  if (result.baseline || result.stopped) {
    Comparison all = static_cast<const Comparison&>(result);
    all.variants = result.candidates;
    // Each label already says what the hint is.
    for (VariantResult& one : all.variants) one.rewrites.clear();
    text = comparison_text(all);
  } else {
    text = strf("{}\ninstrumented: {}\n{}", title(result.capture), check_lines(result.check),
                note_lines(result.notes));
  }
  if (result.untried != 0)
    text +=
        strf("\n{} colder hints were not tried; --max-candidates gives more.\n", result.untried);
  if (!result.withheld.empty())
    text += "\nRarely taken, but not marked as cold, since subgroups split there:\n";
  for (const ReportedHint& hint : result.withheld)
    text += strf("  {}: {}\n", hint_place(hint), hint.reason);
  if (result.stopped) return text;
  if (result.candidates.empty()) return text + "\nThere is no hint to try.\n";
  if (result.winner) return text + winner_text(result);
  const auto unsure = std::ranges::count_if(result.candidates, [](const VariantResult& one) {
    return one.speed.ratio && one.speed.verdict == measure::SpeedVerdict::kUnsure;
  });
  return text +
         (unsure == 0
              ? "\nNothing helped.\n"
              : strf("\nNothing helped clearly. The times of {} varied too much for a verdict.\n",
                     count_text(unsure, "hint")));
}

}  // namespace

std::string pgo_text(const PerCapture<PgoResult>& result) {
  return each_capture(result, one_pgo_text);
}

}  // namespace vkr::report
