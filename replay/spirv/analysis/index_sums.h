// Writes the integers of one block as sums, to tell how far apart two indices are.
#pragma once

#include "replay/spirv/analysis/analysis.h"

namespace vkr {

// A constant plus multiples of values, modulo 2^32. Equal terms stand for equal values.
struct IndexSum {
  std::map<uint32_t, uint32_t> terms;  // The factor of each value, by the value's id.
  uint32_t constant = 0;
};

class IndexSums {
 public:
  explicit IndexSums(const Analysis& analysis) : analysis_(analysis) {}

  // Give it the instructions of one block, in their order. Code that is not optimised loads and
  // computes the same value many times, and this recognises the copies.
  void read(const spirv::Instruction& instruction);
  // `id` must be a 32-bit integer.
  IndexSum of(uint32_t id, int depth = 0) const;

 private:
  uint32_t first_copy(uint32_t id) const;
  void read_load(const spirv::Instruction& load);

  const Analysis& analysis_;
  std::unordered_map<uint32_t, uint32_t> first_copies_;
  std::map<Words, uint32_t> computed_;  // By the opcode, the type and the operands.
  std::map<Words, uint32_t> contents_;  // By the variable and the indices.
};

}  // namespace vkr
