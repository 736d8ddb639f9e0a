#include "replay/process/driver.h"

#include <set>

#include "common/base/error.h"
#include "common/base/text.h"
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

std::string find_driver(const std::string& library) {
  std::vector<std::string> places =
      split(os::variable("VK_DRIVER_FILES") + ":" + os::variable("VK_ICD_FILENAMES"), ":");
  for (const std::string& data :
       split(os::variable("XDG_DATA_DIRS") + ":/etc:/usr/local/share:/usr/share", ":")) {
    std::error_code absent;
    // The names are sorted in reverse, so that x86_64 comes before i686.
    const std::set<Path, std::greater<>> files(
        fs::directory_iterator(Path(data) / "vulkan/icd.d", absent), {});
    places.insert(places.end(), files.begin(), files.end());
  }
  for (const std::string& place : places)
    if (std::error_code ignored;
        fs::is_regular_file(place, ignored) && read_file(place).find(library) != std::string::npos)
      return place;
  return "";
}

}  // namespace vkr::process
