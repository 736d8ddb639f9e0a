#include "replay/timing/samples.h"

#include <algorithm>
#include <cmath>

namespace vkr::measure {
namespace {

std::vector<double> sorted(std::span<const double> samples) {
  std::vector<double> copy(samples.begin(), samples.end());
  std::ranges::sort(copy);
  return copy;
}

double quantile(std::span<const double> ordered, double share) {
  if (ordered.empty()) return 0;
  const double place = share * static_cast<double>(ordered.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(ordered[below], ordered[std::min(below + 1, ordered.size() - 1)],
                   place - std::floor(place));
}

std::vector<double> batch_medians(const Batches& batches) {
  std::vector<double> medians;
  for (const std::vector<double>& batch : batches) medians.push_back(median(batch));
  return medians;
}

std::optional<Interval> interval_of_ordered(std::span<const double> ordered, double alpha) {
  // The number of samples below the true median has a binomial distribution with p = 1/2.
  const auto n = static_cast<double>(ordered.size());
  size_t rank = 0;
  double log_term = -n * std::log(2.0);
  for (double tail = std::exp(log_term); tail <= alpha / 2; tail += std::exp(log_term)) {
    const auto k = static_cast<double>(++rank);
    log_term += std::log((n - k + 1) / k);
  }
  if (rank == 0) return std::nullopt;
  return Interval{ordered[rank - 1], ordered[ordered.size() - rank]};
}

}  // namespace

double median(std::span<const double> samples) { return quantile(sorted(samples), 0.5); }

std::optional<Interval> median_interval(std::span<const double> samples, double alpha) {
  return interval_of_ordered(sorted(samples), alpha);
}

Summary sort_and_summarize(std::span<double> all) {
  std::ranges::sort(all);
  Summary summary{all.size(),
                  quantile(all, 0.5),
                  quantile(all, 0),
                  quantile(all, 1),
                  {quantile(all, 0.25), quantile(all, 0.75)},
                  interval_of_ordered(all, 0.05)};
  for (size_t percent = 1; percent < 100 && !all.empty(); percent += 2)
    summary.percentiles.push_back(all[all.size() * percent / 100]);
  return summary;
}

Summary summarize(const Batches& batches) {
  std::vector<double> all;
  for (const std::vector<double>& batch : batches)
    all.insert(all.end(), batch.begin(), batch.end());
  Summary summary = sort_and_summarize(all);
  if (const auto of_batches = median_interval(batch_medians(batches), 0.05);
      of_batches && summary.interval)
    summary.interval = {std::min(of_batches->low, summary.interval->low),
                        std::max(of_batches->high, summary.interval->high)};
  return summary;
}

bool has_settled(const Batches& batches) {
  constexpr size_t kMinBatches = 10;
  constexpr double kPrecision = 0.005;
  if (batches.size() < kMinBatches) return false;
  const std::vector<double> medians = batch_medians(batches);
  const std::span<const double> all(medians);
  const double middle = median(all);
  const double drift = median(all.first(all.size() / 2)) - median(all.subspan(all.size() / 2));
  const std::optional<Interval> interval = median_interval(all, 0.05);
  return interval && interval->high - interval->low <= 2 * kPrecision * middle &&
         std::abs(drift) <= kPrecision * middle;
}

}  // namespace vkr::measure
