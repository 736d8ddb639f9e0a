// The scalars in a buffer block, with their names, types and places.
#pragma once

#include <functional>

#include "common/base/range_set.h"
#include "common/spirv/interface.h"

namespace vkr::spirv {

// A scalar member, with all its copies in the arrays, vectors and matrices around it.
struct BlockField {
  struct Dimension {
    uint64_t count = 0;  // 0 for a runtime array.
    uint64_t stride = 0;
  };

  std::string name;  // Such as "blocks[].d". A member without a name is given by its number.
  Scalar type = Scalar::kUnknown;
  uint64_t offset = 0;
  std::vector<Dimension> dimensions;  // The outermost is first.
  // It is declared as an integer, and only some of the shader's accesses take it for a float.
  bool may_be_integer = false;

  // Calls `visit` with the offset of each copy that lies wholly in `bytes`, until it returns false.
  // Returns false if it did.
  bool for_each(Range bytes, const std::function<bool(uint64_t)>& visit) const;
};

// Returns nothing for a variable that is not a block with an explicit layout.
std::vector<BlockField> block_fields(const Module& module, const Types& types, uint32_t variable);

// The floats of each declaration of the binding to which the shader has this kind of access. An
// image, a texel buffer or addressed memory counts as one array. `format` is that of its view.
// Integers count if the shader stores the bits of floats in them, or loads them as such.
std::vector<BlockField> float_fields(const Module& module, const Types& types,
                                     const Resource& resource, VkFormat format, bool Access::*kind);

// One runtime array of the type.
BlockField plain_field(Scalar type);

}  // namespace vkr::spirv
