#include "replay/model/unordered.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "replay/model/differences.h"

namespace vkr::measure {
namespace {

// Rounding can change the sorted order of elements whose first values are nearly equal. A
// counterpart is looked for among this many of the elements that follow.
constexpr size_t kCandidates = 256;

class ElementList {
 public:
  ElementList(ByteView bytes, size_t element_bytes, Scalar type)
      : bytes_(bytes), element_bytes_(element_bytes), type_(type), step_(scalar_bytes(type)) {}

  ByteView at(size_t index) const { return bytes_.subspan(index * element_bytes_, element_bytes_); }

  // Returns the indices of the elements, sorted by their first value, then by their second, and so
  // on.
  std::vector<size_t> sorted() const {
    std::vector<size_t> order(bytes_.size() / element_bytes_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](size_t a, size_t b) {
      for (size_t offset = 0; offset < element_bytes_; offset += step_)
        if (const uint64_t first = bits(a, offset), second = bits(b, offset); first != second)
          return ordinal(type_, first) != ordinal(type_, second)
                     ? ordinal(type_, first) < ordinal(type_, second)
                     : first > second;
      return false;
    });
    return order;
  }

  // Returns the sum of the relative differences between the values of two elements.
  double distance(size_t index, const ElementList& other, size_t other_index) const {
    double sum = 0;
    for (size_t offset = 0; offset < element_bytes_; offset += step_) {
      const double a = scalar_value(type_, bits(index, offset));
      const double b = scalar_value(type_, other.bits(other_index, offset));
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      const double relative = std::abs(a - b) / (std::abs(a) + std::abs(b));
      sum += std::isnan(relative) ? 1 : relative;
    }
    return sum;
  }

 private:
  uint64_t bits(size_t index, size_t offset) const {
    return bits_of(at(index).subspan(offset, step_));
  }

  ByteView bytes_;
  size_t element_bytes_;
  Scalar type_;
  size_t step_;
};

}  // namespace

Bytes in_expected_order(ByteView expected, ByteView actual, size_t element_bytes, Scalar type,
                        bool approximate) {
  // Elements that are this close need no search for a closer one.
  constexpr double kClose = 1e-6;
  if (element_bytes % scalar_bytes(type) != 0) type = Scalar::kUnknown;
  const ElementList wanted(expected, element_bytes, type);
  const ElementList given(actual, element_bytes, type);
  const std::vector<size_t> places = wanted.sorted();
  std::vector<size_t> order = given.sorted();
  // For single values, the sorted order is already the best pairing.
  const bool searches =
      approximate && type != Scalar::kUnknown && element_bytes > scalar_bytes(type);
  Bytes result(actual.size());
  for (size_t i = 0; i < places.size(); ++i) {
    if (searches) {
      size_t best = i;
      double least = wanted.distance(places[i], given, order[i]);
      for (size_t k = i + 1; least > kClose && k < std::min(i + kCandidates, order.size()); ++k)
        if (const double distance = wanted.distance(places[i], given, order[k]); distance < least) {
          least = distance;
          best = k;
        }
      std::rotate(&order[i], &order[best], &order[best] + 1);
    }
    copy_bytes(given.at(order[i]), &result[places[i] * element_bytes]);
  }
  return result;
}

}  // namespace vkr::measure
