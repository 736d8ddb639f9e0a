// Finds which elements of its descriptor arrays a dispatch can index, from the shader's code and
// the values that are known before it runs.
#pragma once

#include <functional>

#include "common/base/range_set.h"
#include "common/spirv/interface.h"

namespace vkr::spirv {

// What is known about a dispatch, apart from its shader.
struct IndexInputs {
  ByteView push_constants;
  // One more than the highest workgroup id, in x, y and z. It is empty for an indirect dispatch.
  std::optional<std::array<uint64_t, 3>> groups_end;
  // Returns the contents of the buffer at a set, binding and array element. It returns no bytes if
  // they are not known. The function itself may be empty.
  std::function<ByteView(uint32_t, uint32_t, uint32_t)> contents;
};

// The elements of a descriptor array that are indexed through one variable, or through several.
struct Indices {
  // An index that can have at most this many values counts as known.
  static constexpr uint64_t kFew = 64;

  // Every element that can be indexed. Branches are ignored.
  RangeSet possible;
  // The part of `possible` that comes from known indices.
  RangeSet known;
  // The known term of an index that is not known, such as the start of a descriptor table.
  uint32_t base = 0;

  Indices& operator|=(const Indices& other);
};

// Returns the indices of each variable that declares a binding and is used, by the variable's id.
// A variable that is not an array has the index 0.
std::map<uint32_t, Indices> find_descriptor_indices(const Module& module,
                                                    const Specialization& specialization,
                                                    const Interface& interface,
                                                    const IndexInputs& inputs);

}  // namespace vkr::spirv
