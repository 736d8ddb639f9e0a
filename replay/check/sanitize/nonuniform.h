// `nonuniform`: the index into an array of descriptors differs within a subgroup, and the access is
// not decorated NonUniform. A driver may then give the whole subgroup one descriptor.
#pragma once

#include "replay/check/sanitize/shader_check.h"

namespace vkr {

CheckOutcome check_descriptor_indices(CheckContext& context);

}  // namespace vkr
