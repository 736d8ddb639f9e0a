// Measures the error of each part of an output against that part's own magnitude, so that large
// values elsewhere cannot hide it. docs/checks.md explains the rule.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "common/base/scalar.h"

namespace vkr::measure {

// A part may have this many times the NMSE that the whole may have, because the mean of a few
// errors varies more than the mean of many.
constexpr double kPartNmseFactor = 8;

// The error of the elements of similar magnitude between two indices.
struct PartError {
  double nmse = 0;
  uint64_t first = 0;
  uint64_t last = 0;
  double magnitude = 0;  // The median of the expected magnitudes.
};

// The parts and their magnitudes depend on the expected values alone. A larger error therefore
// never gives a smaller result.
class PartErrors {
 public:
  explicit PartErrors(Scalar type);

  // `expected` must be finite, and `error` is absolute. The indices must ascend.
  void add(uint64_t index, double expected, double error);
  // Returns the part with the largest NMSE.
  PartError finish();

 private:
  // All the elements of a window that have one expected magnitude.
  struct Value {
    double magnitude;
    uint64_t first;
    uint64_t last;
    uint64_t count;
    long double squared_error;
  };

  void judge_window(std::vector<Value>& window);
  void judge_part(std::span<const Value> part, double magnitude, double rounding);

  // The rounding error of a sum, as a share of the magnitude of its terms.
  double rounding_share_;
  // A window is judged one window late, so that a short last window can join the one before it.
  std::vector<Value> previous_;
  std::vector<Value> current_;
  // A hash table of `current_`. An entry is an index plus 1, or 0 if it is free.
  std::array<uint8_t, 256> slots_{};
  PartError worst_;
};

}  // namespace vkr::measure
