#pragma once

namespace vkr {

// Those that choose a driver or a device, or change what it compiles.
constexpr const char* kDriverVariables[] = {
    "VK_DRIVER_FILES", "VK_ICD_FILENAMES",      "VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT",
    "DRI_PRIME",       "MESA_VK_DEVICE_SELECT", "RADV_PERFTEST",       "RADV_DEBUG",
    "ACO_DEBUG",       "LP_NATIVE_VECTOR_WIDTH"};

}  // namespace vkr
