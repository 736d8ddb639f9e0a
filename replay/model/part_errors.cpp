#include "replay/model/part_errors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace vkr::measure {
namespace {

// A window has this many distinct magnitudes. A sentinel therefore counts once, however often it
// occurs.
constexpr size_t kWindowValues = 64;
// Values from here on may be sentinels, so they do not excuse the error of a small neighbour.
constexpr double kSentinelMagnitude = 0x1p13;

double rounding_share_of(Scalar type) {
  if (type == Scalar::kBF16) return 0x1p-8;
  if (type == Scalar::kF16) return 0x1p-11;
  // Long sums are kept in these types, so they are allowed 64 rounding errors.
  if (type == Scalar::kF32) return 0x1p-18;
  return type == Scalar::kF64 ? 0x1p-47 : 0;
}

// Sums that cancel are spread evenly near zero. If `middle` values are at most `median`, the chance
// that `count` of them are at most `magnitude` is then below (e / ratio) ^ count. This returns
// whether that chance is below 2^-30.
bool too_small_for_cancellation(size_t count, double magnitude, size_t middle, double median) {
  const double ratio =
      (median / static_cast<double>(middle)) / (magnitude / static_cast<double>(count));
  return ratio > 8 && static_cast<double>(count) * std::log2(ratio / std::numbers::e) > 30;
}

}  // namespace

PartErrors::PartErrors(Scalar type) : rounding_share_(rounding_share_of(type)) {}

void PartErrors::add(uint64_t index, double expected, double error) {
  const double magnitude = std::abs(expected);
  const size_t home = std::bit_cast<uint64_t>(magnitude) * 0x9E3779B97F4A7C15 >> 56;
  size_t slot = home;
  while (slots_[slot] != 0 && current_[slots_[slot] - 1].magnitude != magnitude)
    slot = (slot + 1) % slots_.size();
  if (slots_[slot] == 0) {
    if (current_.size() == kWindowValues) {
      judge_window(previous_);
      previous_.swap(current_);
      current_.clear();
      slots_ = {};
      slot = home;
    }
    current_.push_back({magnitude, index, index, 0, 0});
    slots_[slot] = static_cast<uint8_t>(current_.size());
  }
  Value& value = current_[slots_[slot] - 1];
  value.last = index;
  ++value.count;
  if (error != 0) value.squared_error += static_cast<long double>(error) * error;
}

PartError PartErrors::finish() {
  previous_.insert(previous_.end(), current_.begin(), current_.end());
  current_.clear();
  slots_ = {};
  judge_window(previous_);
  return worst_;
}

void PartErrors::judge_window(std::vector<Value>& window) {
  if (std::ranges::none_of(window, [](const Value& value) { return value.squared_error > 0; }))
    return;
  std::ranges::sort(window, {}, &Value::magnitude);
  const auto nonzero = std::ranges::upper_bound(window, 0.0, {}, &Value::magnitude);
  const std::span<const Value> ordinary(
      nonzero, std::ranges::lower_bound(window, kSentinelMagnitude, {}, &Value::magnitude));
  const double rounding =
      ordinary.empty() ? 0 : rounding_share_ * ordinary[ordinary.size() * 3 / 4].magnitude;

  // Each pass judges the largest values that are left, and leaves the much smaller ones.
  double magnitude_for_zeros = 0;
  for (std::span<const Value> rest(nonzero, window.end()); !rest.empty();) {
    const size_t middle = (rest.size() + 1) / 2;
    const double median = rest[middle - 1].magnitude;
    size_t smaller = middle - 1;
    while (smaller > 0 &&
           !too_small_for_cancellation(smaller, rest[smaller - 1].magnitude, middle, median))
      --smaller;
    judge_part(rest.subspan(smaller), median, rounding);
    const bool only_sentinels =
        median >= kSentinelMagnitude && (rest.size() < kWindowValues / 4 || median >= 0x1p32);
    magnitude_for_zeros = only_sentinels ? 0 : median;
    rest = rest.first(smaller);
  }
  if (nonzero != window.begin())
    judge_part({window.begin(), nonzero}, magnitude_for_zeros, rounding);
}

void PartErrors::judge_part(std::span<const Value> part, double magnitude, double rounding) {
  PartError result{0, UINT64_MAX, 0, part[0].magnitude == 0 ? 0 : magnitude};
  for (const Value& value : part) {
    result.first = std::min(result.first, value.first);
    result.last = std::max(result.last, value.last);
    if (value.squared_error == 0) continue;
    const double error =
        static_cast<double>(std::sqrt(value.squared_error / value.count)) - rounding;
    if (error <= 0) continue;
    const double reference = std::max(value.magnitude, magnitude);
    const double relative = reference > 0 ? error / reference : INFINITY;
    result.nmse += relative * relative / static_cast<double>(part.size());
  }
  if (result.nmse > worst_.nmse) worst_ = result;
}

}  // namespace vkr::measure
