// What must be known of the system at compile time. Each platform's folder has this header.
#pragma once

#include <filesystem>

#define VKR_EXPORT __attribute__((visibility("default")))

namespace vkr {

namespace fs = std::filesystem;

namespace os {

// Between the items of PATH, and of the Vulkan loader's variables.
constexpr const char* kListSeparator = ":";
constexpr const char* kProgramSuffix = "";
constexpr const char* kLayerLibrary = "libVkLayer_vkreplay.so";
// In a command that the user has typed.
constexpr bool kBackslashEscapes = true;
constexpr bool kHasRadv = true;
// Whether at_application_exit() sees every ordinary end of an application.
constexpr bool kTellsOfApplicationExit = true;

constexpr const char* kLoaderRemedy = "install the Vulkan loader (libvulkan1 on Debian)";
constexpr const char* kDriverRemedy =
    "install your GPU's Vulkan driver, or Mesa's (mesa-vulkan-drivers on Debian), which also runs "
    "without a GPU";

}  // namespace os
}  // namespace vkr
