// Splits a shader's values into their scalars, and emits code that tests floats by their bits. A
// driver may assume that no float is infinite or NaN, so OpIsInf and OpIsNan cannot be trusted.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

inline spirv::Instruction type_definition(const Analysis& analysis, uint32_t id) {
  return analysis.module.definition(analysis.type_of(id));
}

// Adds a function that takes a cooperative matrix of this type, and folds the invocation's elements
// into a word that starts as 0. `step` gets the ids of that word, an element and the element's
// index.
uint32_t add_matrix_fold(Instrumenter& code, const spirv::Instruction& type,
                         const std::function<uint32_t(uint32_t, uint32_t, uint32_t)>& step);

// Each function emits code and returns the id of its result. A `position` selects a scalar of the
// value, and is ignored if the value is a scalar. A cooperative matrix stands for its largest
// element, and all invocations of its subgroup must run the code together.
class ScalarTests {
 public:
  ScalarTests(Instrumenter& instrumenter, const Analysis& given)
      : code(instrumenter), analysis(given), layout(given.layout) {}

  // The width of a scalar, or of a vector's components. It emits nothing.
  uint32_t width_bits(uint32_t id) const { return component_type(id)[2]; }

  uint32_t scalar(uint32_t id, uint32_t position);
  // The bits of a scalar of 32 bits.
  uint32_t bits(uint32_t id, uint32_t position);
  // Compares an integer with a number, which is sign-extended to 64 bits.
  uint32_t compare_integer(spv::Op op, uint32_t id, uint32_t position, uint64_t number);
  // The bits of a float in single precision, or the upper half of a double.
  uint32_t signed_word(uint32_t id, uint32_t position);
  // That word without the sign. It grows with the absolute value, and is largest for a NaN.
  uint32_t magnitude(uint32_t id, uint32_t position);
  // The same for a scalar that the added code has computed.
  uint32_t magnitude_of(uint32_t scalar, Scalar type);
  // The largest magnitude among all the scalars of a value.
  uint32_t largest_magnitude(uint32_t id);
  // Compares a magnitude of a float of this type with that of `limit`, which may be infinite.
  uint32_t compare(spv::Op op, uint32_t magnitude, Scalar type, double limit);
  // The same for the magnitude of a value's scalar.
  uint32_t compare_scalar(spv::Op op, uint32_t id, uint32_t position, double limit);
  // Whether a float is less than zero. It is false for a NaN.
  uint32_t is_negative(uint32_t id, uint32_t position);

  // Each of these takes 0 for an operand that is absent.
  uint32_t both(uint32_t a, uint32_t b) { return join(spv::OpLogicalAnd, a, b); }
  uint32_t either(uint32_t a, uint32_t b) { return join(spv::OpLogicalOr, a, b); }
  uint32_t larger(uint32_t a, uint32_t b);

  Instrumenter& code;
  const Analysis& analysis;
  const spirv::ScalarLayout& layout;

 private:
  spirv::Instruction component_type(uint32_t id) const;
  uint32_t join(spv::Op op, uint32_t a, uint32_t b);
  uint32_t word_of(uint32_t scalar, Scalar type);
  uint32_t matrix_magnitude(uint32_t matrix);

  // For each type of cooperative matrix, the function that finds its largest magnitude.
  std::map<uint32_t, uint32_t> matrix_functions_;
};

}  // namespace vkr
