#include "replay/process/installation.h"

#include "common/base/error.h"
#include "common/os/process.h"

namespace vkr::process {
namespace {

// VKREPLAY_DATA_DIR and VKREPLAY_LIB_DIR come from CMake, and are relative to the program's folder.
Path beside_program(const char* relative) {
  return (os::this_program().parent_path() / relative).lexically_normal();
}

}  // namespace

Path data_folder() { return beside_program(VKREPLAY_DATA_DIR) / "vkreplay"; }

Path layer_library() {
  Path library = beside_program(VKREPLAY_LIB_DIR) / "libVkLayer_vkreplay.so";
  const Path manifest =
      beside_program(VKREPLAY_DATA_DIR) / "vulkan/implicit_layer.d/VkLayer_vkreplay.json";
  for (const Path& part : {library, manifest})
    if (!fs::exists(part))
      throw Error::could_not(
          "{} is missing; build or install vkreplay again, and move its folders only together",
          part.string());
  return library;
}

os::Environment layer_environment() {
  layer_library();
  os::Environment environment;
  for (const auto& [name, value] : os::all_variables())
    if (name.starts_with("VKREPLAY_") && name != "VKREPLAY_STAGING_MB" &&
        name != "VKREPLAY_DESCRIPTORS")
      environment[name] = "";
  const Path data = beside_program(VKREPLAY_DATA_DIR);
  if (data.string().find(':') != std::string::npos)
    throw Error::could_not("the Vulkan loader cannot search {}, which has a colon; move vkreplay",
                           data.string());
  // Setting this variable replaces its default folders, in which the loader finds the drivers.
  const std::string folders = os::variable("XDG_DATA_DIRS");
  environment["XDG_DATA_DIRS"] =
      data.string() + ":" + (folders.empty() ? "/usr/local/share:/usr/share" : folders);
  // If this variable is set, the loader searches only its folders for implicit layers.
  if (const std::string only = os::variable("VK_IMPLICIT_LAYER_PATH"); !only.empty())
    environment["VK_IMPLICIT_LAYER_PATH"] =
        (data / "vulkan/implicit_layer.d").string() + ":" + only;
  environment["VKREPLAY_ENABLE"] = "1";
  return environment;
}

}  // namespace vkr::process
