#include "replay/measure/paired_timing.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace vkr::measure {

double middle_mean(std::span<const double> samples) {
  std::vector<double> ordered(samples.begin(), samples.end());
  std::ranges::sort(ordered);
  const size_t cut = (ordered.size() + 1) / 4;
  const std::span<const double> middle = std::span(ordered).subspan(cut, ordered.size() - 2 * cut);
  return std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(middle.size());
}

void PairedTiming::add(double baseline_ns, double variant_ns) {
  if (baseline_ns > 0 && variant_ns > 0) ratios_.push_back(variant_ns / baseline_ns);
}

// Each look is a chance to be wrong. Half of alpha is shared out among them, in parts that sum to
// it however many there are, and the other half is kept for finish().
bool PairedTiming::look() {
  if (decided_ || rounds() < next_look_) return decided_;
  next_look_ += next_look_ / 2;
  ++looks_;
  judge(rules_.alpha / 2 / static_cast<double>(looks_ * (looks_ + 1)));
  const bool straddles_limit = rules_.limit && interval_ && interval_->low <= *rules_.limit &&
                               *rules_.limit < interval_->high;
  decided_ = verdict_ != SpeedVerdict::kUnsure && !straddles_limit;
  return decided_;
}

void PairedTiming::finish() {
  if (!std::exchange(decided_, true)) judge(rules_.alpha / 2);
}

void PairedTiming::judge(double alpha) {
  interval_ = median_interval(ratios_, alpha);
  verdict_ = SpeedVerdict::kUnsure;
  if (!interval_) return;
  // Two pipelines of the same code differ a little for good, by where their code lies. So it is not
  // enough for the interval to exclude 1.
  const double threshold = rules_.threshold;
  if (interval_->low >= 1 - threshold && interval_->high <= 1 + threshold)
    verdict_ = SpeedVerdict::kSame;
  else if (ratio() > 1 + threshold && interval_->low > 1 + threshold / 2)
    verdict_ = SpeedVerdict::kSlower;
  else if (ratio() < 1 - threshold && interval_->high < 1 - threshold / 2)
    verdict_ = SpeedVerdict::kFaster;
}

}  // namespace vkr::measure
