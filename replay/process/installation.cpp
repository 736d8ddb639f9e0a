#include "replay/process/installation.h"

#include "common/base/error.h"
#include "common/os/layer_search.h"
#include "common/os/process.h"

namespace vkr::process {
namespace {

// VKREPLAY_DATA_DIR and VKREPLAY_LIB_DIR come from CMake, and are relative to the program's folder.
Path beside_program(const char* relative) {
  return fs::weakly_canonical(os::this_program().parent_path() / relative);
}

}  // namespace

Path data_folder() { return beside_program(VKREPLAY_DATA_DIR) / "vkreplay"; }

Path manifests_folder() { return beside_program(VKREPLAY_DATA_DIR); }

Path layer_library() {
  Path library = beside_program(VKREPLAY_LIB_DIR) / os::kLayerLibrary;
  const Path manifest = manifests_folder() / "vulkan/implicit_layer.d/VkLayer_vkreplay.json";
  for (const Path& part : {library, manifest})
    if (!fs::exists(part))
      throw Error::could_not(
          "{} is missing; build or install vkreplay again, and move its folders only together",
          part.string());
  return library;
}

void add_layer_environment(os::Environment& environment) {
  layer_library();
  for (const auto& [name, value] : os::all_variables())
    if (name.starts_with("VKREPLAY_") && name != "VKREPLAY_STAGING_MB" &&
        name != "VKREPLAY_DESCRIPTORS")
      environment.emplace(name, "");
  os::add_layer_search(environment, manifests_folder());
  environment["VKREPLAY_ENABLE"] = "1";
}

}  // namespace vkr::process
