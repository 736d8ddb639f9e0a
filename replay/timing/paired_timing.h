// A sequential test of whether a variant is faster than the baseline, from pairs of times.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "replay/timing/samples.h"

namespace vkr::measure {

enum class SpeedVerdict { kUnsure, kFaster, kSlower, kSame };

struct PairedTimingRules {
  double threshold = 0.01;  // A relative difference below this counts as the same speed.
  // The probability that any of the confidence intervals, over all tests, misses the true ratio.
  double alpha = 0.02;
  // If set, timing also continues until the interval lies wholly on one side of this ratio.
  std::optional<double> limit;
  // If set, timing ends without a verdict once the first few ratios are all above this.
  std::optional<double> give_up_above;
};

// Returns the mean of the middle half of the samples. Unlike the median, it can resolve differences
// smaller than one tick of the timestamp clock.
double middle_mean(std::span<const double> samples);

class PairedTiming {
 public:
  explicit PairedTiming(const PairedTimingRules& rules) : rules_(rules) {}

  // Adds one round. Its two times must have been measured close together.
  void add(double baseline_ns, double variant_ns);
  // Returns true once the verdict is clear and no more rounds are needed. The rounds are tested
  // when there are 16, and again each time the count has grown by half.
  bool try_to_decide();
  // Makes the final test, if the verdict is still open. Call it when there will be no more rounds.
  void finish();

  SpeedVerdict verdict() const { return verdict_; }
  // The median, over all rounds, of the variant's time divided by the baseline's.
  double ratio() const { return median(ratios_); }
  const std::optional<Interval>& interval() const { return interval_; }
  size_t rounds() const { return ratios_.size(); }

 private:
  void update_verdict(double alpha);

  PairedTimingRules rules_;
  std::vector<double> ratios_;
  size_t next_test_round_ = 16;
  size_t tests_made_ = 0;
  bool decided_ = false;
  SpeedVerdict verdict_ = SpeedVerdict::kUnsure;
  std::optional<Interval> interval_;
};

}  // namespace vkr::measure
