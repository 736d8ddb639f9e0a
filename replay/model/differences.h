// Finds where two outputs differ and by how much, and applies tolerances.
#pragma once

#include <optional>

#include "common/base/bytes.h"
#include "common/base/range_set.h"
#include "common/base/scalar.h"
#include "replay/model/part_errors.h"

namespace vkr::measure {

// `a` and `b` must have the same size.
RangeSet differing_bytes(ByteView a, ByteView b);
RangeSet bytes_other_than(ByteView bytes, uint8_t value);
// Maps a bit pattern to an integer such that values keep their order, and adjacent representable
// values are 1 apart.
uint64_t ordinal(Scalar type, uint64_t bits);

// An element passes if its error is at most `absolute + relative * |expected|`, or at most `ulps`
// representable values. If `nmse` is given, the binding and each of its parts must also be within
// it. If no tolerance is given, only identical bits pass.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<uint64_t> ulps;
  // The sum of squared errors divided by the sum of squared expected values.
  std::optional<double> nmse;

  bool per_element() const { return absolute || relative || ulps; }
  bool any() const { return per_element() || nmse; }
};

struct Element {
  uint64_t index = 0;
  uint64_t expected = 0;  // The bit pattern of the value, as is `actual`.
  uint64_t actual = 0;
};

struct Difference {
  uint64_t compared = 0;
  uint64_t differing = 0;
  uint64_t beyond_tolerance = 0;  // The number of elements that fail the per-element tolerance.
  uint64_t new_nans = 0;
  uint64_t new_infinities = 0;
  Element first;
  // The element with the largest absolute error. A NaN or an infinity that appeared or disappeared
  // ranks above any finite error.
  Element worst;
  double max_absolute = 0;
  double max_relative = 0;
  uint64_t max_ulps = 0;
  double nmse = 0;
  bool tolerated = true;
  // A histogram of where the differences are. Entry i counts the differing elements among the
  // `map_cell` elements that start at i * map_cell. It extends to the last compared element.
  std::vector<uint64_t> map;
  uint64_t map_cell = 1;
  PartError worst_part;

  // The smallest Tolerance::nmse that both the whole and each part are within.
  double needed_nmse() const {
    return worst_part.nmse / kPartNmseFactor > nmse ? worst_part.nmse / kPartNmseFactor : nmse;
  }
};

// Compares two arrays that arrive in pieces, and accumulates a Difference.
class DifferenceCounter {
 public:
  DifferenceCounter(Scalar type, const Tolerance& tolerance)
      : type_(type), tolerance_(tolerance), parts_(type) {}

  // Compares one piece of each array. The pieces start at byte `offset` of the arrays. Only
  // elements that overlap `where` are compared.
  void add(ByteView expected, ByteView actual, uint64_t offset, const RangeSet& where);
  Difference finish();

 private:
  void add(const Element& element);
  // Counts an element that differs. Returns its absolute error, or 0 if that is not finite.
  double add_difference(const Element& element, double expected);
  uint64_t& map_cell_of(uint64_t index);

  Scalar type_;
  Tolerance tolerance_;
  PartErrors parts_;
  Difference result_;
  bool has_non_finite_error_ = false;
  // A long double has enough range for the square of any double.
  long double sum_squared_expected_ = 0;
  long double sum_squared_error_ = 0;
};

}  // namespace vkr::measure
