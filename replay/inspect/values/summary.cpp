#include "replay/inspect/values/summary.h"

#include <algorithm>
#include <cmath>

namespace vkr {
namespace {

template <typename Visit>
void for_each_value(const BindingBytes& contents, const spirv::BlockField& field,
                    const Visit& visit) {
  const uint32_t size = scalar_bytes(field.type);
  for (const Range& range : contents.kept)
    field.for_each(range, [&](uint64_t at) {
      visit(at, scalar_value(field.type, bits_of(ByteView(contents.bytes).subspan(at, size))));
      return true;
    });
}

// Counts the copies of the field that come before the one at this offset.
uint64_t index_of_copy(const spirv::BlockField& field, uint64_t offset) {
  uint64_t index = 0;
  offset -= field.offset;
  for (const auto& [count, stride] : field.dimensions) {
    index = index * count + offset / stride;
    offset %= stride;
  }
  return index;
}

}  // namespace

std::optional<uint64_t> BindingBytes::bits_at(uint64_t offset, Scalar type) const {
  const uint32_t size = scalar_bytes(type);
  if (!kept.contains(offset) || !kept.contains(offset + size - 1)) return std::nullopt;
  return bits_of(ByteView(bytes).subspan(offset, size));
}

ValueSummary summarize_values(const BindingBytes& contents, const spirv::BlockField& field) {
  constexpr size_t kBins = 16;
  ValueSummary summary;
  long double sum = 0;
  for_each_value(contents, field, [&](uint64_t at, double value) {
    ++summary.count;
    if (std::isnan(value) && summary.nans++ == 0) summary.first_nan = index_of_copy(field, at);
    if (std::isinf(value)) ++summary.infinities;
    if (!std::isfinite(value)) return;
    if (value == 0) ++summary.zeros;
    summary.min = std::min(summary.min.value_or(value), value);
    summary.max = std::max(summary.max.value_or(value), value);
    sum += value;
  });
  if (!summary.min) return summary;
  summary.mean = sum / (summary.count - summary.nans - summary.infinities);
  summary.histogram.resize(kBins);
  // Halving first keeps the range of two large doubles finite.
  const double half_range = *summary.max / 2 - *summary.min / 2;
  for_each_value(contents, field, [&](uint64_t, double value) {
    if (std::isfinite(value))
      ++summary
            .histogram[half_range > 0 ? std::min<size_t>(kBins - 1, (value / 2 - *summary.min / 2) /
                                                                        half_range * kBins)
                                      : 0];
  });
  return summary;
}

HeatMap heat_map(const BindingBytes& contents, Scalar type, const BindingBytes* other) {
  constexpr uint64_t kMaxCells = 256;
  const uint32_t size = scalar_bytes(type);
  const uint64_t count = contents.kept.empty() ? 0 : contents.kept.ranges().back().end / size;
  HeatMap map{std::max<uint64_t>(1, (count + kMaxCells - 1) / kMaxCells)};
  map.cells.resize((count + map.elements_per_cell - 1) / map.elements_per_cell);
  for_each_value(contents, spirv::plain_field(type), [&](uint64_t at, double value) {
    if (other != nullptr) {
      const ByteView theirs = ByteView(other->bytes).subspan(at, size);
      value = std::memcmp(theirs.data(), &contents.bytes[at], size) == 0
                  ? 0
                  : value - scalar_value(type, bits_of(theirs));
    }
    std::optional<double>& cell = map.cells[at / size / map.elements_per_cell];
    cell = !std::isfinite(value) || cell == -1.0 ? -1 : std::max(cell.value_or(0), std::abs(value));
  });
  return map;
}

std::optional<uint64_t> find_non_finite(ByteView bytes, const spirv::BlockField& field,
                                        const RangeSet& where, bool or_infinite) {
  std::optional<uint64_t> found;
  for (const Range& range : where)
    if (!field.for_each(range, [&](uint64_t at) {
          const double value =
              scalar_value(field.type, bits_of(bytes.subspan(at, scalar_bytes(field.type))));
          if (std::isnan(value) || (or_infinite && std::isinf(value))) found = at;
          return !found;
        }))
      break;
  return found;
}

}  // namespace vkr
