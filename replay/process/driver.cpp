#include "replay/process/driver.h"

#include "common/base/error.h"
#include "common/os/files.h"

namespace vkr::process {

os::Environment driver_environment(const std::string& manifest) {
  if (manifest.empty()) return {};
  if (read_file(manifest, 1 << 20).find("\"ICD\"") == std::string::npos)
    throw Error::bad_input(
        "{} is not a driver's manifest, such as those in /usr/share/vulkan/icd.d", manifest);
  const std::string path = absolute_path(manifest).string();
  // Loaders before 1.3.207 know only the second name.
  return {{"VK_DRIVER_FILES", path}, {"VK_ICD_FILENAMES", path}};
}

}  // namespace vkr::process
