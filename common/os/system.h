// Facts about this machine, and services of its system libraries.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/os/files.h"

namespace vkr::os {

std::string host_name();
uint64_t physical_memory_bytes();
// The current time in UTC, as in "2025-01-31T23:59:59Z".
std::string utc_time_text();

// Matches the whole text against a shell pattern with *, ? and [...].
bool matches_glob(const std::string& pattern, const std::string& text);

// While this object exists, C libraries that this thread calls take text to be UTF-8. It has no
// effect on a system without a UTF-8 locale.
class Utf8Locale {
 public:
  Utf8Locale();
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Loads the Vulkan loader, which then stays loaded, and returns its vkGetInstanceProcAddr. Throws
// if the loader is not installed.
void* load_vulkan_entry_point();
// The folder from which this process loaded the C library.
Path system_library_folder();

// The Vulkan loader unloads a layer with each instance. After this call, the layer stays.
void keep_this_library_loaded();
// Like std::atexit, but in a library too the handler runs while the other threads still do. It
// takes two handlers at most.
void at_application_exit(void (*handler)());

}  // namespace vkr::os
