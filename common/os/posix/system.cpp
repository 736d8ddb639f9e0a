#include "common/os/system.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <ctime>

#include "common/base/error.h"
#include "common/os/environment.h"
#include "common/os/home.h"

namespace vkr::os {

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

uint64_t physical_memory_bytes() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

std::string utc_time_text() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char text[32];
  return {text, std::strftime(text, sizeof text, "%FT%TZ", gmtime_r(&now, &parts))};
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

struct Utf8Locale::State {
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before = uselocale(utf8);  // Given null, this changes nothing.
};

Utf8Locale::Utf8Locale() : state_(std::make_unique<State>()) {}

Utf8Locale::~Utf8Locale() {
  uselocale(state_->before);
  if (state_->utf8 != nullptr) freelocale(state_->utf8);
}

void* load_vulkan_entry_point() {
  static void* const library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr;
  if (function == nullptr)
    throw Error::could_not("the Vulkan loader, libvulkan.so.1, cannot be loaded; {}",
                           kLoaderRemedy);
  return function;
}

Path system_library_folder() {
  Path folder;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        if (Path(info->dlpi_name).filename().string().starts_with("libc.so"))
          *static_cast<Path*>(out) = Path(info->dlpi_name).parent_path();
        return 0;
      },
      &folder);
  return folder;
}

// The layer is linked with -z nodelete.
void keep_this_library_loaded() {}

void at_application_exit(void (*handler)()) { std::atexit(handler); }

std::string home_folder() { return variable("HOME"); }

Path state_folder() {
  const std::string state = variable("XDG_STATE_HOME");
  const std::string home = home_folder();
  if (!state.starts_with('/') && !home.starts_with('/')) return {};
  return (state.starts_with('/') ? Path(state) : Path(home) / ".local/state") / "vkreplay";
}

}  // namespace vkr::os
