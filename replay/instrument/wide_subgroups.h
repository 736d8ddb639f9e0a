// Rewrites a shader so that it computes as with subgroups of a size that the device lacks. Each
// subgroup operation passes its values through shared memory, between two workgroup barriers. That
// is right only if the whole workgroup reaches each operation together.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

enum class Convergence {
  kAssumed,  // The shader needs no report buffer.
  kChecked,  // Word 0 of the report is not 0 if only part of a workgroup reached an operation.
};

// Throws if the shader has a subgroup feature that is not emulated, such as a ballot.
InstrumentedShader emulate_subgroups(const Analysis& analysis, uint32_t size,
                                     Convergence convergence);

}  // namespace vkr
