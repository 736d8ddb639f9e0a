#include "replay/report/history_text.h"

#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"
#include "replay/report/try_text.h"
#include "replay/report/tune_text.h"

namespace vkr::report {
namespace {

// The lines that a patch adds and removes, as "+3 -1".
std::string edit_size(const std::string& patch) {
  size_t added = 0;
  size_t removed = 0;
  for (const std::string& line : split(patch, "\n")) {
    added += line[0] == '+' && !line.starts_with("+++ ") ? 1 : 0;
    removed += line[0] == '-' && !line.starts_with("--- ") ? 1 : 0;
  }
  return patch.empty() ? "" : strf("+{} -{}", added, removed);
}

std::string whole_run_text(const HistoryRun& run) {
  std::string text = strf("Run {}, {}\n{}", run.number, run.time,
                          run.command == HistoryCommand::kTry    ? try_text(run.tried)
                          : run.command == HistoryCommand::kTune ? one_tune_text(run.result)
                                                                 : comparison_text(run.result));
  for (const auto& [name, contents] : run.files) text += strf("\n{}:\n{}", name, contents);
  return run.edit.empty() ? text : text + "\n" + run.edit;
}

std::string one_history_text(const CaptureHistory& history) {
  if (history.shows_one) return whole_run_text(history.runs.at(0));
  Table table({">run", "time", "command", "edit", "variant", "verdict", ">ratio", "output"});
  for (const HistoryRun& run : history.runs)
    for (const VariantResult& variant : run.listed_variants())
      table.add({whole_text(run.number), run.time, name_of(run.command), edit_size(run.edit),
                 variant.label, verdict_text(variant), ratio_text(variant.speed.ratio),
                 name_of(variant.check.verdict)});
  return title(history.capture) + "\n" + (table.empty() ? "No runs yet.\n" : table.text("  ")) +
         note_lines(history.notes);
}

}  // namespace

std::string history_text(const PerCapture<CaptureHistory>& result) {
  return each_capture(result, one_history_text);
}

}  // namespace vkr::report
