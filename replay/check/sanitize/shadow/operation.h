// What the instructions that compute values have in common: their operands, and how the scalars of
// the result depend on them.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include "replay/instrument/instrumenter.h"

namespace vkr {

struct Operation {
  Operation(const Analysis& analysis, size_t at);

  bool is(std::initializer_list<uint32_t> ops) const;
  bool is_function(std::initializer_list<GLSLstd450> functions) const;
  // Whether the checks know where the numbers that it takes go, and where a float that it gives
  // comes from.
  bool is_understood(const Analysis& analysis) const;
  // Whether each scalar of its result is a copy of an operand's scalar.
  bool only_moves() const;
  // Whether it adds, multiplies or compares the values of several invocations.
  bool is_subgroup_arithmetic() const;
  // Whether it hands over the value of another invocation.
  bool is_subgroup_exchange() const;
  // Whether its result is one of its operands, as with min(), max() and clamp().
  bool picks_an_operand() const;
  // Whether a scalar of the result may depend on scalars at other positions of the operands.
  bool mixes_scalars() const;
  // Names it for a message, such as "a multiplication" or "exp()".
  std::string text() const;
  // Emits this subgroup operation again with another opcode, on a 32-bit unsigned value.
  uint32_t emit_for_word(Instrumenter& instrumenter, uint32_t other_op, uint32_t word) const;

  size_t place;
  spirv::Instruction instruction;
  uint32_t op;
  uint32_t result;  // 0 if there is none.
  // The number of the instruction in GLSL.std.450, or 0.
  uint32_t function;
  // The ids of the values that the result is made of. A condition, an index and a pointer are not
  // among them, so a load and a call have none.
  Words operands;
};

}  // namespace vkr
