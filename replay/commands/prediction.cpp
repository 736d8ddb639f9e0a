#include "replay/commands/prediction.h"

#include <algorithm>

#include "replay/commands/findings.h"

namespace vkr {

void Prediction::add(const Capture& capture, const Json& variants) {
  const std::optional<double> known =
      capture.in_application ? capture.in_application->share : std::nullopt;
  // Two captures that stand for the same dispatches count once.
  const bool is_new =
      rows_
          .insert(json_line({capture.shader, capture.groups, pipeline_to_json(capture.pipeline),
                             in_application_to_json(capture.in_application)}))
          .second;
  const double share = is_new ? known.value_or(0) : 0;
  share_ += share;
  if (known) shader_shares_[capture.shader] = capture.in_application->shader_share.value_or(0);
  sums_.resize(variants.size());
  for (size_t i = 0; i < variants.size(); ++i) {
    const Json& variant = variants[i];
    Sum& sum = sums_[i];
    sum.label = variant["label"];
    if (variant["time_ratio"].is_null() ||
        (status_of_check(variant["check"]) != kFine && variant["check"]["runs"] != 0)) {
      sum.obstacle = strf("it is not right, or was not timed, on {}", display_name(capture));
      continue;
    }
    if (!known && sum.obstacle.empty())
      sum.obstacle =
          strf("the share of {} in the application is not known; `vkreplay capture --top` finds it",
               display_name(capture));
    sum.change += share * (variant["time_ratio"].get<double>() - 1);
    sum.has_interval = sum.has_interval && !variant["interval"].is_null();
    if (!sum.has_interval) continue;
    sum.low += share * (variant["interval"][0].get<double>() - 1);
    sum.high += share * (variant["interval"][1].get<double>() - 1);
  }
}

void Prediction::finish(Json& json) const {
  double shaders_share = 0;
  for (const auto& [shader, share] : shader_shares_) shaders_share += share;
  const bool lost = std::ranges::any_of(json.value("captures", Json::array()),
                                        [](const Json& one) { return one.contains("error"); });
  json["predictions"] = Json::array();
  for (const Sum& sum : sums_) {
    Json entry = {{"label", sum.label},
                  {"time_ratio", 1 + sum.change},
                  {"interval", sum.has_interval ? Json{1 + sum.low, 1 + sum.high} : Json()},
                  {"share", shader_shares_.empty() ? Json() : Json(share_)},
                  {"uncaptured_share",
                   shader_shares_.empty() ? Json() : Json(std::max(0.0, shaders_share - share_))}};
    if (!sum.obstacle.empty() || lost) {
      entry["interval"] = nullptr;
      set_unmeasured(
          entry, "time_ratio",
          sum.obstacle.empty() ? "a capture of the set could not be compared" : sum.obstacle);
    }
    json["predictions"].push_back(entry);
  }
}

}  // namespace vkr
