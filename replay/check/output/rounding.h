// How much two correct runs of a shader may differ, if they round differently.
#pragma once

#include "common/format/shader.h"

namespace vkr {

// Returns an NMSE. `is_same_device` is false if the runs differ in their device or subgroup size.
double rounding_nmse(const Shader& shader, bool is_same_device);

}  // namespace vkr
