// The environment variables that affect which driver runs a dispatch, and how.
#pragma once

namespace vkr {

// Each of these chooses a driver or a device, or changes the driver's features, the code that it
// compiles or the hardware that runs the code.
constexpr const char* kDriverVariables[] = {
    // The loader, and Mesa's choice of a device.
    "VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE", "DRI_PRIME", "MESA_VK_DEVICE_SELECT",
    // RADV.
    "RADV_PERFTEST", "RADV_EXPERIMENTAL", "RADV_DEBUG", "RADV_QUEUE_DISABLE", "RADV_TEX_ANISO",
    "RADV_TRAP_HANDLER", "ACO_DEBUG", "AMD_CU_MASK",
    // ANV and NVK.
    "INTEL_DEBUG", "INTEL_SIMD_DEBUG", "INTEL_PRECISE_TRIG", "ANV_DEBUG", "NVK_DEBUG", "NAK_DEBUG",
    // lavapipe.
    "LP_NATIVE_VECTOR_WIDTH", "GALLIVM_PERF", "GALLIUM_OVERRIDE_CPU_CAPS"};

}  // namespace vkr
