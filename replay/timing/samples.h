// Statistics of timing samples, and the rule that says when there are enough samples.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace vkr::measure {

struct Interval {
  double low = 0;
  double high = 0;
};

double median(std::span<const double> samples);
// Returns a confidence interval that contains the true median with a probability of at least 1 -
// alpha. It assumes independent samples, but no particular distribution. Returns nothing if there
// are too few samples.
std::optional<Interval> median_interval(std::span<const double> samples, double alpha);

struct Summary {
  size_t samples = 0;
  double median = 0;
  double min = 0;
  double max = 0;
  Interval quartiles;
  std::optional<Interval> interval;  // The 95% confidence interval of the median.

  std::vector<double> percentiles;  // The odd percentiles: 1, 3, 5 and so on up to 99.

  // The interquartile range, as a fraction of the median.
  double spread() const { return median > 0 ? (quartiles.high - quartiles.low) / median : 0; }
};

// Summarizes independent samples, and makes no copy of them.
Summary sort_and_summarize(std::span<double> all);

// A batch holds the samples of one submission. They share its clock frequency and its surrounding
// work, so they are not independent. summarize() therefore widens the interval to include the one
// that the medians of the batches give.
using Batches = std::vector<std::vector<double>>;
Summary summarize(const Batches& batches);

// Whether the median is known to within 0.5% and has stopped drifting.
bool has_settled(const Batches& batches);

}  // namespace vkr::measure
