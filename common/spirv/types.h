// Types and constants of a module, under given specialization constants.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "common/base/scalar.h"
#include "common/spirv/module.h"

namespace vkr::spirv {

using Specialization = std::map<uint32_t, Bytes>;

// How the matrices in a member of a struct lie.
struct MatrixStride {
  MatrixStride() = default;
  MatrixStride(const Module& module, uint32_t structure, uint32_t member);

  uint64_t bytes = 0;  // 0 if it is not given.
  bool row_major = false;
};

// Worked out in one pass, since SPIR-V declares everything before its use.
class Types {
 public:
  Types(const Module& module, const Specialization& specialization);

  // The bits of a scalar constant, where we can work them out.
  std::optional<uint64_t> value(uint32_t id) const;
  // The one scalar that a type is made of; kUnknown if it mixes several.
  Scalar scalar(uint32_t type) const;
  // By Offset and strides where they are given, else without padding: a lower bound.
  uint64_t size_bytes(uint32_t type) const;
  // What a matrix, or the last of an array of them, spans beyond size_bytes() in this layout.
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
