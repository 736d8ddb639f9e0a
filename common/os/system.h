// Facts about this machine, and services of its system libraries.
#pragma once

#include <cstdint>
#include <string>

#include "common/os/files.h"

namespace vkr::os {

std::string host_name();
uint64_t physical_memory_bytes();
// The current time in UTC, as in "2025-01-31T23:59:59Z".
std::string utc_time_text();

// Matches the whole text against a shell pattern with *, ? and [...].
bool matches_glob(const std::string& pattern, const std::string& text);

// Loads the Vulkan loader, which then stays loaded, and returns its vkGetInstanceProcAddr. Throws
// if the loader is not installed.
void* load_vulkan_entry_point();
// The folder from which this process loaded the C library.
Path system_library_folder();

}  // namespace vkr::os
