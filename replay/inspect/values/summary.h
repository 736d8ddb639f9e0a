// Statistics and heat maps of the values in a binding.
#pragma once

#include "common/spirv/block_fields.h"
#include "replay/model/values.h"

namespace vkr {

// The contents of a binding, of which a trimmed capture may keep only a part.
struct BindingBytes {
  Bytes bytes;
  RangeSet kept;

  // Returns nothing if the value at that offset is not kept.
  std::optional<uint64_t> bits_at(uint64_t offset, Scalar type) const;
};

ValueSummary summarize_values(const BindingBytes& contents, const spirv::BlockField& field);

// With `other`, the map is of the absolute differences between the two.
HeatMap heat_map(const BindingBytes& contents, Scalar type, const BindingBytes* other = nullptr);

// Returns the offset of the first NaN within `where`. With `or_infinite`, an infinity counts too.
std::optional<uint64_t> find_non_finite(ByteView bytes, const spirv::BlockField& field,
                                        const RangeSet& where, bool or_infinite);

}  // namespace vkr
