#include "replay/measure/differences.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vkr::measure {
namespace {

constexpr size_t kBlockBytes = 4096;

// Of eight bytes.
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

// Maps bits to numbers that keep their order, and in which neighbouring values are 1 apart.
uint64_t ordinal(Scalar type, uint64_t bits) {
  const uint64_t sign = uint64_t{1} << (8 * scalar_bytes(type) - 1);
  if (is_float(type)) return (bits & sign) != 0 ? sign - (bits ^ sign) : sign + bits;
  return is_signed_integer(type) ? bits ^ sign : bits;
}

}  // namespace

RangeSet differing_bytes(ByteView a, ByteView b) {
  return scan(a, [&](size_t at) { return &b[at]; });
}

RangeSet bytes_other_than(ByteView bytes, uint8_t value) {
  const Bytes block(kBlockBytes, value);
  return scan(bytes, [&](size_t) { return block.data(); });
}

uint64_t& DifferenceCounter::map_cell_of(uint64_t index) {
  constexpr size_t kMaxCells = 512;
  std::vector<uint64_t>& map = out_.map;
  for (; index / out_.map_cell >= kMaxCells; out_.map_cell *= 2) {
    for (size_t i = 1; i < map.size(); ++i) map[i / 2] += std::exchange(map[i], 0);
    map.resize((map.size() + 1) / 2);
  }
  map.resize(std::max<size_t>(map.size(), index / out_.map_cell + 1));
  return map[index / out_.map_cell];
}

void DifferenceCounter::add(const Element& element) {
  ++out_.compared;
  const double expected = scalar_value(type_, element.expected);
  if (std::isfinite(expected)) signal_ += static_cast<long double>(expected) * expected;
  if (element.expected == element.actual) return;
  ++map_cell_of(element.index);
  if (out_.differing++ == 0) out_.first = out_.worst = element;
  const double actual = scalar_value(type_, element.actual);
  if (std::isnan(expected) && std::isnan(actual)) return;
  if (!std::isfinite(expected) || !std::isfinite(actual)) {
    out_.new_nans += std::isnan(actual) ? 1 : 0;
    out_.new_infinities += std::isinf(actual) ? 1 : 0;
    ++out_.beyond_tolerance;
    if (!std::exchange(unbounded_, true)) out_.worst = element;
    return;
  }
  const auto [low, high] =
      std::minmax({ordinal(type_, element.expected), ordinal(type_, element.actual)});
  const uint64_t ulps = high - low;
  // Large integers that differ may be one double.
  const double error = is_float(type_) ? std::abs(actual - expected) : static_cast<double>(ulps);
  noise_ += static_cast<long double>(error) * error;
  if (error > out_.max_absolute && !unbounded_) out_.worst = element;
  out_.max_absolute = std::max(out_.max_absolute, error);
  if (expected != 0) out_.max_relative = std::max(out_.max_relative, error / std::abs(expected));
  out_.max_ulps = std::max(out_.max_ulps, ulps);
  const bool near = error <= tolerance_.absolute.value_or(0) +
                                 tolerance_.relative.value_or(0) * std::abs(expected) ||
                    ulps <= tolerance_.ulps.value_or(0);
  if (tolerance_.per_element() && !near) ++out_.beyond_tolerance;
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
  if (noise_ > 0) out_.nmse = signal_ > 0 ? static_cast<double>(noise_ / signal_) : INFINITY;
  out_.tolerated = out_.differing == 0 ||
                   (tolerance_.any() && type_ != Scalar::kUnknown && out_.beyond_tolerance == 0 &&
                    out_.nmse <= tolerance_.nmse.value_or(INFINITY));
  return out_;
}

}  // namespace vkr::measure
