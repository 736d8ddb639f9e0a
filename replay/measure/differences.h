// Where and by how much two outputs differ.
#pragma once

#include <optional>

#include "common/base/bytes.h"
#include "common/base/range_set.h"
#include "common/base/scalar.h"

namespace vkr::measure {

// The two are of one size.
RangeSet differing_bytes(ByteView a, ByteView b);
RangeSet bytes_other_than(ByteView bytes, uint8_t value);

// An element passes within `absolute + relative * |expected|`, or within `ulps`. If `nmse` is given
// too, the binding as a whole must also pass that. With none given, only equal bits pass.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<uint64_t> ulps;
  std::optional<double> nmse;  // Sum of squared errors over sum of squared expected values.

  bool per_element() const { return absolute || relative || ulps; }
  bool any() const { return per_element() || nmse; }
};

struct Element {
  uint64_t index = 0;
  uint64_t expected = 0;  // Bits.
  uint64_t actual = 0;
};

struct Difference {
  uint64_t compared = 0;
  uint64_t differing = 0;
  uint64_t beyond_tolerance = 0;  // Of the per-element kind.
  uint64_t new_nans = 0;
  uint64_t new_infinities = 0;
  Element first;
  Element worst;  // By absolute error; a NaN or an infinity that came or went is the worst of all.
  double max_absolute = 0;
  double max_relative = 0;
  uint64_t max_ulps = 0;
  double nmse = 0;
  bool tolerated = true;
  // How many differ in each stretch of `map_cell` elements from element 0, up to the last compared.
  std::vector<uint64_t> map;
  uint64_t map_cell = 1;
};

// Compares two arrays, piece by piece.
class DifferenceCounter {
 public:
  DifferenceCounter(Scalar type, const Tolerance& tolerance) : type_(type), tolerance_(tolerance) {}

  // The elements that `where` touches, of pieces that start at the byte `offset` of the arrays.
  void add(ByteView expected, ByteView actual, uint64_t offset, const RangeSet& where);
  Difference finish();

 private:
  void add(const Element& element);
  uint64_t& map_cell_of(uint64_t index);

  Scalar type_;
  Tolerance tolerance_;
  Difference out_;
  bool unbounded_ = false;
  // Wide enough for the squares of doubles.
  long double signal_ = 0;
  long double noise_ = 0;
};

}  // namespace vkr::measure
