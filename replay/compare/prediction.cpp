#include "replay/compare/prediction.h"

#include <algorithm>

namespace vkr {

void Predictor::add(const Capture& capture, const std::vector<VariantResult>& variants) {
  const InApplication known = capture.in_application.value_or(InApplication());
  // Two captures that stand for the same dispatches of the application count once.
  const bool is_new = counted_.emplace(shape_key(capture), known).second;
  const double share = is_new ? known.share.value_or(0) : 0;
  captured_share_ += share;
  if (known.share) shader_shares_[capture.shader] = known.shader_share.value_or(0);
  changes_.resize(variants.size());
  for (size_t i = 0; i < variants.size(); ++i) {
    const VariantResult& variant = variants[i];
    Change& change = changes_[i];
    change.label = variant.label;
    if (!variant.speed.ratio || (!variant.check.passed() && variant.check.runs != 0)) {
      change.why_unknown = strf("it is not right, or was not timed, on {}", display_name(capture));
      continue;
    }
    if (!known.share && change.why_unknown.empty())
      change.why_unknown =
          strf("the share of {} in the application is not known; `vkreplay capture --top` finds it",
               display_name(capture));
    const auto add_part = [&](const TimeRatio& speed, double part) {
      const double weight = part * share / (known.overlap_ratio > 0 ? *known.overlap_ratio : 1);
      change.estimate += weight * (*speed.ratio - 1);
      if (!speed.interval) change.interval.reset();
      if (!change.interval) return;
      change.interval->low += weight * (speed.interval->low - 1);
      change.interval->high += weight * (speed.interval->high - 1);
    };
    // What a dispatch saves by itself may be hidden by those that overlap it.
    const bool has_neighbors = variant.in_sequence && variant.in_sequence->speed.ratio;
    const double among = has_neighbors ? std::clamp(known.context_weight.value_or(1), 0.0, 1.0) : 0;
    if (among > 0) add_part(variant.in_sequence->speed, among * variant.in_sequence->scale);
    if (among < 1) add_part(variant.speed, 1 - among);
    change.allows_for_overlap |= has_neighbors || known.overlap_ratio;
    change.estimate_alone += share * (*variant.speed.ratio - 1);
  }
}

std::vector<Prediction> Predictor::predictions(bool some_failed) const {
  double shaders_share = 0;
  for (const auto& [shader, share] : shader_shares_) shaders_share += share;
  std::vector<Prediction> all;
  for (const Change& change : changes_) {
    Prediction& prediction = all.emplace_back(Prediction{change.label});
    if (!shader_shares_.empty()) {
      prediction.share = captured_share_;
      prediction.uncaptured_share = std::max(0.0, shaders_share - captured_share_);
    }
    if (!change.why_unknown.empty()) {
      prediction.time_ratio = NotMeasured{change.why_unknown};
    } else if (some_failed) {
      prediction.time_ratio = NotMeasured{"a capture of the set could not be compared"};
    } else {
      prediction.time_ratio = 1 + change.estimate;
      if (change.allows_for_overlap) prediction.time_ratio_alone = 1 + change.estimate_alone;
      if (change.interval)
        prediction.interval = {1 + change.interval->low, 1 + change.interval->high};
    }
  }
  return all;
}

}  // namespace vkr
