// The environment variables that affect which driver runs a dispatch, and how.
#pragma once

namespace vkr {

// Each of these chooses a driver or a device, or changes the code that the driver compiles.
constexpr const char* kDriverVariables[] = {
    "VK_DRIVER_FILES", "VK_ICD_FILENAMES",      "VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT",
    "DRI_PRIME",       "MESA_VK_DEVICE_SELECT", "RADV_PERFTEST",       "RADV_DEBUG",
    "ACO_DEBUG",       "LP_NATIVE_VECTOR_WIDTH"};

}  // namespace vkr
