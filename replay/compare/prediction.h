// Predicts what variants would do to the GPU time of the whole application. Each capture's time
// ratio counts by the share that its dispatches have in that time.
#pragma once

#include "common/format/keys.h"
#include "replay/model/comparison.h"

namespace vkr {

class Predictor {
 public:
  // Each call must have the same variants, in the same order.
  void add(const Capture& capture, const std::vector<VariantResult>& variants);
  // One for each variant. `some_failed` says that a capture of the set could not be compared.
  std::vector<Prediction> predictions(bool some_failed) const;

 private:
  // A variant's change of the GPU time, as a share of it, summed over the captures so far.
  struct Change {
    std::string label;
    std::string why_unknown;
    double estimate = 0;
    double estimate_alone = 0;
    bool allows_for_overlap = false;
    std::optional<measure::Interval> interval = measure::Interval{};
  };

  std::vector<Change> changes_;
  std::set<std::pair<ShapeKey, InApplication>> counted_;
  double captured_share_ = 0;
  std::map<std::string, double> shader_shares_;  // By hash, over all shapes of the shader.
};

}  // namespace vkr
