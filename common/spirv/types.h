// Evaluates the sizes of a module's types and the values of its constants, for given specialization
// constants.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "common/base/scalar.h"
#include "common/spirv/module.h"

namespace vkr::spirv {

// The bytes of each specialization constant that is set, by constant id.
using Specialization = std::map<uint32_t, Bytes>;

// The layout of the matrices in one member of a struct.
struct MatrixStride {
  MatrixStride() = default;
  MatrixStride(const Module& module, uint32_t structure, uint32_t member);

  // The MatrixStride decoration, or 0 if the member has none.
  uint64_t bytes = 0;
  bool row_major = false;
};

// One pass over the module is enough, because SPIR-V declares types and constants before their use.
class Types {
 public:
  Types(const Module& module, const Specialization& specialization);

  // Returns the bits of a scalar constant, or nothing if they cannot be evaluated.
  std::optional<uint64_t> value(uint32_t id) const;
  // Returns the scalar type that a type consists of, or kUnknown if it mixes several.
  Scalar scalar(uint32_t type) const;
  // Uses the Offset and ArrayStride decorations where there are any. Elsewhere it assumes no
  // padding, so the result is a lower bound.
  uint64_t size_bytes(uint32_t type) const;
  // Returns how many bytes the matrix stride adds to size_bytes(), for a matrix or for the last
  // matrix of an array.
  uint64_t padding_bytes(const Module& module, uint32_t type, const MatrixStride& matrix) const;

 private:
  struct Type {
    Scalar scalar = Scalar::kUnknown;
    uint64_t size_bytes = 0;
  };

  void add_type(const Module& module, const Instruction& type);
  void add_constant(const Module& module, const Instruction& constant,
                    const Specialization& specialization);
  std::optional<uint64_t> evaluate(const Module& module, const Instruction& operation) const;

  std::unordered_map<uint32_t, Type> types_;
  std::unordered_map<uint32_t, uint64_t> values_;
};

}  // namespace vkr::spirv
