// Flattens the values of a type into scalars, in the order of their members, elements and
// components.
#pragma once

#include "common/spirv/types.h"

namespace vkr::spirv {

// A device address is one scalar. So is a cooperative matrix, because the shader cannot know which
// of its elements an invocation holds. A runtime array and an opaque type have none.
class ScalarLayout {
 public:
  // The count of a type whose length cannot be evaluated. Counts saturate here.
  static constexpr uint32_t kTooMany = 1U << 24;

  ScalarLayout(const Module& module, const Types& types);

  uint32_t count(uint32_t type) const;
  uint32_t count_of_value(uint32_t id) const { return count(module_.type_of(id)); }
  // The type of one part of a composite, and the number of scalars before that part.
  std::pair<uint32_t, uint32_t> part(uint32_t type, uint32_t index) const;
  // The type of the scalar at `position`. It appends the indices that lead there to `indices`.
  uint32_t locate(uint32_t type, uint32_t position, Words& indices) const;
  // The type of a value's scalar, or of the elements of a cooperative matrix.
  Scalar scalar_of(uint32_t id, uint32_t position = 0) const;
  bool is_cooperative(uint32_t type) const;
  bool is_cooperative_value(uint32_t id) const { return is_cooperative(module_.type_of(id)); }
  // Whether an access chain into `type` selects an element of a cooperative matrix.
  bool enters_matrix(uint32_t type, const Words& index_ids) const;

  // One scalar of a value. The id 0 stands for a component that OpVectorShuffle leaves undefined.
  struct Source {
    uint32_t id = 0;
    uint32_t position = 0;
  };
  // Whether the instruction only copies scalars, between positions that it states as literals.
  static bool is_fixed_move(uint32_t op);
  // For such an instruction, where the scalar at `position` of its result comes from.
  Source source_of(const Instruction& move, uint32_t position) const;

 private:
  const Module& module_;
  const Types& types_;
  std::unordered_map<uint32_t, uint32_t> counts_;
};

}  // namespace vkr::spirv
