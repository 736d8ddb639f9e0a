// `precision`: operands for which Vulkan lets an instruction give a NaN or a meaningless result.
// They are judged by their values, since this driver may give the right result. The limits follow
// from "Precision and Operation of SPIR-V Instructions" in the specification, and from the ranges
// in which GLSL.std.450 defines its functions.
#pragma once

#include "replay/check/sanitize/undefined/given_origins.h"

namespace vkr {

// The ways in which the instruction can get such operands. Most instructions have none.
std::vector<undefined::GivenOrigin> precision_origins(const Analysis& analysis, size_t place);

}  // namespace vkr
