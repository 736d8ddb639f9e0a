// Choosing the Vulkan driver that a worker uses.
#pragma once

#include <string>

#include "common/os/environment.h"

namespace vkr::process {

// The variables that make the Vulkan loader use only the driver with this ICD manifest. Returns
// none for an empty path. Throws if the file is not an ICD manifest.
os::Environment driver_environment(const std::string& manifest);

// Returns the manifest of an installed driver whose library has this in its name, or an empty
// string.
std::string find_driver(const std::string& library);

}  // namespace vkr::process
