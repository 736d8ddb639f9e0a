#include "replay/timing/paired_timing.h"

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

// Every test is a chance of a wrong verdict, so the tests share the error rate alpha. Test k gets 1
// / (k * (k + 1)) of one half of it, and those shares never sum to more than that half. The other
// half is kept for finish().
bool PairedTiming::try_to_decide() {
  constexpr size_t kRoundsToGiveUp = 2;
  if (rules_.give_up_above && rounds() >= kRoundsToGiveUp &&
      std::ranges::min(ratios_) > *rules_.give_up_above)
    return true;
  if (decided_ || rounds() < next_test_round_) return decided_;
  next_test_round_ += next_test_round_ / 2;
  ++tests_made_;
  update_verdict(rules_.alpha / 2 / static_cast<double>(tests_made_ * (tests_made_ + 1)));
  const bool straddles_limit = rules_.limit && interval_ && interval_->low <= *rules_.limit &&
                               *rules_.limit < interval_->high;
  decided_ = verdict_ != SpeedVerdict::kUnsure && !straddles_limit;
  return decided_;
}

void PairedTiming::finish() {
  if (!std::exchange(decided_, true)) update_verdict(rules_.alpha / 2);
}

void PairedTiming::update_verdict(double alpha) {
  interval_ = median_interval(ratios_, alpha);
  verdict_ = SpeedVerdict::kUnsure;
  if (!interval_) return;
  // Two pipelines of the same code can differ slightly and consistently in speed, depending on
  // where the code lies in memory. An interval that merely excludes 1 is therefore not enough.
  const double threshold = rules_.threshold;
  if (interval_->low >= 1 - threshold && interval_->high <= 1 + threshold)
    verdict_ = SpeedVerdict::kSame;
  else if (ratio() > 1 + threshold && interval_->low > 1 + threshold / 2)
    verdict_ = SpeedVerdict::kSlower;
  else if (ratio() < 1 - threshold && interval_->high < 1 - threshold / 2)
    verdict_ = SpeedVerdict::kFaster;
}

}  // namespace vkr::measure
