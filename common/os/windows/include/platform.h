// What must be known of the system at compile time. Each platform's folder has this header.
#pragma once

#include "common/os/windows/filesystem.h"

#define VKR_EXPORT __declspec(dllexport)

namespace vkr::os {

constexpr const char* kListSeparator = ";";
constexpr const char* kProgramSuffix = ".exe";
constexpr const char* kLayerLibrary = "VkLayer_vkreplay.dll";
constexpr bool kBackslashEscapes = false;
constexpr bool kHasRadv = false;
// Not if it calls ExitProcess, or has its C library linked in.
constexpr bool kTellsOfApplicationExit = false;

constexpr const char* kLoaderRemedy = "install your GPU's driver, which brings the Vulkan loader";
constexpr const char* kDriverRemedy = "install the newest driver from your GPU's maker";

}  // namespace vkr::os
