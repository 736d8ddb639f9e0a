#include "replay/report/tune_text.h"

#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

// "3 faster, 9 slower".
std::string verdict_totals(const std::vector<VariantResult>& candidates) {
  std::map<std::string, size_t> counts;
  for (const VariantResult& candidate : candidates) ++counts[verdict_text(candidate)];
  std::vector<std::string> totals;
  for (const auto& [verdict, count] : counts) totals.push_back(strf("{} {}", count, verdict));
  return join(totals, ", ");
}

// The details of the first candidate that failed, and of the first that was wrong.
std::string first_failures(const std::vector<VariantResult>& candidates) {
  std::string text;
  bool has_failed = false;
  bool has_wrong = false;
  for (const VariantResult& candidate : candidates) {
    if (candidate.error && !std::exchange(has_failed, true))
      text += variant_details("The first that failed: " + candidate.label, candidate);
    if (candidate.check.verdict == OutputVerdict::kDiffers && !std::exchange(has_wrong, true))
      text += variant_details("The first that was wrong: " + candidate.label, candidate);
  }
  return text;
}

}  // namespace

std::string one_tune_text(const TuneResult& result) {
  constexpr size_t kMaxShown = 10;
  const std::span<const VariantResult> all = result.candidates;
  std::string text =
      strf("{}{} ({}): {}\n{}{}", comparison_heading(result), count_text(all.size(), "candidate"),
           result.stopped      ? "those tried so far"
           : result.exhaustive ? "all there are"
                               : "a search within --max-candidates",
           verdict_totals(result.candidates),
           variants_table(std::nullopt, all.first(std::min(kMaxShown, all.size()))).text("  "),
           first_failures(result.candidates));
  if (result.stopped)
    return text + strf("\nThe search stopped without a winner: {}\n{}", *result.stopped,
                       note_lines(result.notes));
  if (result.variants.empty())
    return text + "\nNo candidate gave the right output.\n" + rounding_hint(result.candidates) +
           note_lines(result.notes);
  text += "\nThe best, measured afresh:\n" +
          variants_table(result.baseline, result.variants).text("  ") + comparison_details(result);
  const VariantResult& best = result.variants[0];
  const bool is_suspect = best.status() == VariantStatus::kSuspect;
  if (best.status() == VariantStatus::kNotChecked && best.speed.is_faster())
    return text + "\nIt is faster, but one of its checks failed, so it does not win.\n";
  if (result.winner.empty())
    return text + (is_suspect && best.speed.is_faster()
                       ? "\nIt is faster but suspect, so it wins only with --allow-suspect.\n"
                       : "\nNothing is clearly faster than the captured shader.\n");
  text += strf("\nWinner: {}\n", result.winner);
  if (is_suspect) text += "It is suspect, as said above.\n";
  return text + next_step(result);
}

std::string tune_text(const PerCapture<TuneResult>& result) {
  return each_capture(result, one_tune_text);
}

}  // namespace vkr::report
