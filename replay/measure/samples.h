// Summaries of timing samples, and the rule for when there are enough.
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
// Holds the true median with probability 1 - alpha, whatever the distribution, for independent
// samples. Nothing if they are too few for that.
std::optional<Interval> median_interval(std::span<const double> samples, double alpha);

struct Summary {
  size_t samples = 0;
  double median = 0;
  double min = 0;
  double max = 0;
  Interval quartiles;
  std::optional<Interval> interval;  // 95%, of the median.

  std::vector<double> percentiles;  // 1, 3, 5 and so on to 99.

  // The distance between the quartiles, as a share of the median.
  double spread() const { return median > 0 ? (quartiles.high - quartiles.low) / median : 0; }
};

// Samples of one submission share its clock speed and neighbours, so the interval is no narrower
// than the medians of whole submissions allow.
using Batches = std::vector<std::vector<double>>;
Summary summarize(const Batches& batches);

// The median is known to half a percent, and has stopped drifting.
bool has_settled(const Batches& batches);

}  // namespace vkr::measure
