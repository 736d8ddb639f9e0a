#include "replay/report/compare_text.h"

#include <algorithm>

#include "common/os/home.h"
#include "replay/report/comparison_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string prediction_lines(const CompareResult& result) {
  constexpr double kLeastShareShown = 0.001;
  std::string text;
  for (const Prediction& prediction : result.predictions) {
    if (!prediction.time_ratio) {
      if (result.is_set)
        text += strf("  {}: none: {}\n", prediction.label, prediction.time_ratio.why_not);
      continue;
    }
    text += strf("  {}: {:+.1f}%{}, from shapes that take {} of it", prediction.label,
                 100 * (*prediction.time_ratio - 1),
                 prediction.interval ? " (ratio " + interval_text(prediction.interval) + ")" : "",
                 percent(prediction.share));
    if (prediction.time_ratio_alone)
      text +=
          strf("; without overlap it would be {:+.1f}%", 100 * (*prediction.time_ratio_alone - 1));
    if (prediction.uncaptured_share >= kLeastShareShown)
      text += strf("; the shader's other shapes take {}", percent(prediction.uncaptured_share));
    text += "\n";
  }
  return text.empty() ? "" : "\nPredicted change in the application's GPU time:\n" + text;
}

std::string next_step_for_all(const CompareResult& result) {
  const std::vector<const Comparison*> captures = result.results();
  if (captures.empty()) return "";
  if (!result.is_set) return next_step(*captures[0]);
  for (size_t i = 0; i < result.predictions.size(); ++i) {
    const Prediction& prediction = result.predictions[i];
    const bool is_in_doubt = std::ranges::any_of(captures, [&](const Comparison* capture) {
      return capture->variants.at(i).status() != VariantStatus::kOk;
    });
    if (!is_in_doubt && prediction.interval && prediction.interval->high < 1)
      return next_line("try", result.path, {prediction.label, captures[0]->tolerance, "-- APP"});
  }
  for (const Comparison* capture : captures)
    if (std::string hint = rounding_hint(capture->variants); !hint.empty()) return hint;
  return "";
}

std::string comparison_markdown(const Comparison& result) {
  Table about({"dispatch", "groups", "device"});
  about.add({result.capture.name, groups_text(result.capture.groups),
             result.device ? device_line(*result.device) : "-"});
  std::string text =
      about.markdown() + "\n" + variants_table(result.baseline, result.variants).markdown();
  if (const std::string details = comparison_details(result); !details.empty())
    text += "\n    " + join(split(details, "\n"), "\n    ") + "\n";
  return text;
}

}  // namespace

std::string compare_text(const CompareResult& result) {
  return each_capture(result, comparison_text) + prediction_lines(result) +
         next_step_for_all(result);
}

std::string compare_markdown(const CompareResult& result) {
  return os::without_home(each_capture(result, comparison_markdown) + prediction_lines(result));
}

}  // namespace vkr::report
