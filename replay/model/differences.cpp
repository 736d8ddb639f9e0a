#include "replay/model/differences.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vkr::measure {
namespace {

constexpr size_t kBlockBytes = 4096;

// Whether each of the eight bytes at `a` differs from its counterpart at `b`. The expression is the
// usual test that a word, here their XOR, has no zero byte.
bool all_differ(const uint8_t* a, const uint8_t* b) {
  uint64_t words[2];
  std::memcpy(&words[0], a, 8);
  std::memcpy(&words[1], b, 8);
  const uint64_t bits = words[0] ^ words[1];
  return ((bits - 0x0101010101010101) & ~bits & 0x8080808080808080) == 0;
}

// `other(at)` points to the bytes to compare with the block that starts at `at`.
template <typename Other>
RangeSet scan(ByteView bytes, Other other) {
  RangeSet found;
  for (size_t at = 0; at < bytes.size(); at += kBlockBytes) {
    const size_t size = std::min(kBlockBytes, bytes.size() - at);
    const uint8_t* a = &bytes[at];
    const uint8_t* b = other(at);
    if (std::memcmp(a, b, size) == 0) continue;
    for (size_t i = 0; i < size;) {
      while (i < size && a[i] == b[i]) ++i;
      const size_t begin = i;
      while (i + 8 <= size && all_differ(a + i, b + i)) i += 8;
      while (i < size && a[i] != b[i]) ++i;
      found.add({at + begin, at + i});
    }
  }
  return found;
}

}  // namespace

uint64_t ordinal(Scalar type, uint64_t bits) {
  const uint64_t sign = uint64_t{1} << (8 * scalar_bytes(type) - 1);
  if (is_float(type)) return (bits & sign) != 0 ? sign - (bits ^ sign) : sign + bits;
  return is_signed_integer(type) ? bits ^ sign : bits;
}

RangeSet differing_bytes(ByteView a, ByteView b) {
  return scan(a, [&](size_t at) { return &b[at]; });
}

RangeSet bytes_other_than(ByteView bytes, uint8_t value) {
  const Bytes block(kBlockBytes, value);
  return scan(bytes, [&](size_t) { return block.data(); });
}

uint64_t& DifferenceCounter::map_cell_of(uint64_t index) {
  constexpr size_t kMaxCells = 512;
  std::vector<uint64_t>& map = result_.map;
  for (; index / result_.map_cell >= kMaxCells; result_.map_cell *= 2) {
    for (size_t i = 1; i < map.size(); ++i) map[i / 2] += std::exchange(map[i], 0);
    map.resize((map.size() + 1) / 2);
  }
  map.resize(std::max<size_t>(map.size(), index / result_.map_cell + 1));
  return map[index / result_.map_cell];
}

void DifferenceCounter::add(const Element& element) {
  ++result_.compared;
  const double expected = scalar_value(type_, element.expected);
  const double error = element.expected == element.actual ? 0 : add_difference(element, expected);
  if (!std::isfinite(expected)) return;
  sum_squared_expected_ += static_cast<long double>(expected) * expected;
  if (type_ != Scalar::kUnknown) parts_.add(element.index, expected, error);
}

double DifferenceCounter::add_difference(const Element& element, double expected) {
  ++map_cell_of(element.index);
  if (result_.differing++ == 0) result_.first = result_.worst = element;
  const double actual = scalar_value(type_, element.actual);
  if (std::isnan(expected) && std::isnan(actual)) return 0;
  if (!std::isfinite(expected) || !std::isfinite(actual)) {
    result_.new_nans += std::isnan(actual) ? 1 : 0;
    result_.new_infinities += std::isinf(actual) ? 1 : 0;
    ++result_.beyond_tolerance;
    if (!std::exchange(has_non_finite_error_, true)) result_.worst = element;
    return 0;
  }
  const auto [low, high] =
      std::minmax({ordinal(type_, element.expected), ordinal(type_, element.actual)});
  const uint64_t ulps = high - low;
  // Two large integers that differ may round to the same double, so their error is taken from the
  // ordinals.
  const double error = is_float(type_) ? std::abs(actual - expected) : static_cast<double>(ulps);
  sum_squared_error_ += static_cast<long double>(error) * error;
  if (error > result_.max_absolute && !has_non_finite_error_) result_.worst = element;
  result_.max_absolute = std::max(result_.max_absolute, error);
  if (expected != 0)
    result_.max_relative = std::max(result_.max_relative, error / std::abs(expected));
  result_.max_ulps = std::max(result_.max_ulps, ulps);
  const bool within_tolerance = error <= tolerance_.absolute.value_or(0) +
                                             tolerance_.relative.value_or(0) * std::abs(expected) ||
                                ulps <= tolerance_.ulps.value_or(0);
  if (tolerance_.per_element() && !within_tolerance) ++result_.beyond_tolerance;
  return error;
}

void DifferenceCounter::add(ByteView expected, ByteView actual, uint64_t offset,
                            const RangeSet& where) {
  const uint64_t size = scalar_bytes(type_);
  for (const Range& range : (where & RangeSet({offset, offset + expected.size()})).aligned(size))
    for (uint64_t at = range.begin - offset; at < range.end - offset; at += size) {
      const uint64_t left = std::min<uint64_t>(size, expected.size() - at);
      add({(offset + at) / size, bits_of(expected.subspan(at, left)),
           bits_of(actual.subspan(at, left))});
    }
  if (!expected.empty()) map_cell_of((offset + expected.size() - 1) / size);
}

Difference DifferenceCounter::finish() {
  if (sum_squared_error_ > 0)
    result_.nmse = sum_squared_expected_ > 0
                       ? static_cast<double>(sum_squared_error_ / sum_squared_expected_)
                       : INFINITY;
  result_.worst_part = parts_.finish();
  result_.tolerated =
      result_.differing == 0 ||
      (tolerance_.any() && type_ != Scalar::kUnknown && result_.beyond_tolerance == 0 &&
       result_.needed_nmse() <= tolerance_.nmse.value_or(INFINITY));
  return result_;
}

}  // namespace vkr::measure
