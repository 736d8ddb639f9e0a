// Decides how each word of an array or an image is varied, from its type and its uses.
#pragma once

#include "replay/spirv/analysis/value_uses.h"
#include "replay/worker/inputs/input_plan.h"

namespace vkr {

constexpr uint32_t kNotShuffled =
    ScalarUse::kCritical | ScalarUse::kLoopCondition | ScalarUse::kVariableBound;
constexpr uint32_t kNotVaried = kNotShuffled | ScalarUse::kTableIndex;

std::set<Scalar> float_types_of(const MemberUses& member);
// Adds what the shader does through another declaration of the same bytes. Returns false if the two
// disagree on where the floats are.
bool merge_alias(MemberUses& member, const MemberUses& alias);

// These set the array's `kinds`, `has_numbers` and `quantised_block_bytes`.
void fill_kinds(VariedArray& array, const MemberUses& member, uint64_t period_bytes);
// Returns false if not every value is valid in the view's format, so that texels cannot even move.
bool fill_texel_kinds(VariedArray& array, const View& view, const ImageInfo* image, uint32_t uses);

}  // namespace vkr
