// The settings that DXVK and vkd3d-proton need, so that the layer can capture their dispatches.
#pragma once

#include "common/os/environment.h"

namespace vkr::process {

// Returns the variables to set. Each keeps the value that it has in `current`.
os::Environment proton_environment(os::Environment current);

}  // namespace vkr::process
