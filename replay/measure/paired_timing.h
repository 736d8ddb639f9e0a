// Decides, round by round, whether a variant is faster than the baseline.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "replay/measure/samples.h"

namespace vkr::measure {

enum class SpeedVerdict { kUnsure, kFaster, kSlower, kSame };

struct PairedTimingRules {
  double threshold = 0.01;      // A difference below this share is "the same".
  double alpha = 0.02;          // The chance that any interval, at any look, misses the true ratio.
  std::optional<double> limit;  // A ratio of which we also want to know the side.
};

// The mean of the middle half. Unlike the median, it resolves less than a tick of the clock.
double middle_mean(std::span<const double> samples);

class PairedTiming {
 public:
  explicit PairedTiming(const PairedTimingRules& rules) : rules_(rules) {}

  // The two times of one round, taken close together.
  void add(double baseline_ns, double variant_ns);
  // Looks at the rounds if it is time to, and returns whether more are needless.
  bool look();
  // A last look, when there will be no more rounds.
  void finish();

  SpeedVerdict verdict() const { return verdict_; }
  // The median over rounds of the variant's time over the baseline's.
  double ratio() const { return median(ratios_); }
  const std::optional<Interval>& interval() const { return interval_; }
  size_t rounds() const { return ratios_.size(); }

 private:
  void judge(double alpha);

  PairedTimingRules rules_;
  std::vector<double> ratios_;
  size_t next_look_ = 16;
  size_t looks_ = 0;
  bool decided_ = false;
  SpeedVerdict verdict_ = SpeedVerdict::kUnsure;
  std::optional<Interval> interval_;
};

}  // namespace vkr::measure
