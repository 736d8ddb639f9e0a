// What a rewrite must know before it separates or regroups the invocations of a workgroup.
#pragma once

#include "replay/spirv/analysis/analysis.h"

namespace vkr {

// In the whole grid.
uint64_t invocations_along(const Shader& shader, size_t axis);

// Throws if the invocations of a workgroup may work together.
void expect_independent_invocations(const Analysis& analysis);

// The indices into arrays of descriptors and into push constants that are not constant.
struct ResourceIndices {
  explicit ResourceIndices(const Analysis& analysis);

  Words all;
  // Vulkan wants these to be the same in a whole workgroup, since they are not marked NonUniform.
  Words uniform;
};

}  // namespace vkr
