#include "common/os/layer_search.h"

#include "common/base/error.h"

namespace vkr::os {
namespace {

Error has_no_registry() {
  return Error::bad_input(
      "only Windows has a registry of layers. Here every program finds the layer once vkreplay is "
      "installed, from its package or with `cmake --install`");
}

}  // namespace

void add_layer_search(Environment& changes, const Path& data_folder) {
  if (data_folder.string().find(':') != std::string::npos)
    throw Error::could_not("the Vulkan loader cannot search {}, which has a colon; move vkreplay",
                           data_folder.string());
  // Setting this variable replaces its default folders, in which the loader finds the drivers.
  const std::string folders = variable("XDG_DATA_DIRS");
  changes["XDG_DATA_DIRS"] =
      data_folder.string() + ":" + (folders.empty() ? "/usr/local/share:/usr/share" : folders);
  // If this variable is set, the loader searches only its folders for implicit layers.
  if (const std::string only = variable("VK_IMPLICIT_LAYER_PATH"); !only.empty())
    changes["VK_IMPLICIT_LAYER_PATH"] =
        (data_folder / "vulkan/implicit_layer.d").string() + ":" + only;
}

std::string why_layer_search_fails(const Path& /*data_folder*/) { return ""; }

std::string register_layer(const Path& /*data_folder*/) { throw has_no_registry(); }

std::string unregister_layer() { throw has_no_registry(); }

}  // namespace vkr::os
