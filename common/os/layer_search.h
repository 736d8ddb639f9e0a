// Makes the Vulkan loader find our layer. `data_folder` holds its manifests, under vulkan/.
#pragma once

#include <string>

#include "common/os/environment.h"
#include "common/os/files.h"

namespace vkr::os {

// Adds the variables with which the loader of a child process finds the layer.
void add_layer_search(Environment& changes, const Path& data_folder);
// Returns a sentence with the cause and the remedy if the loader is known to ignore those
// variables, and otherwise an empty string.
std::string why_layer_search_fails(const Path& data_folder);

// Makes the layer known to every program, in which VKREPLAY_ENABLE=1 then switches it on. Returns
// a text that says where. Both functions throw on a system that has no registry.
std::string register_layer(const Path& data_folder);
// Removes every copy of vkreplay's layer from the registry, wherever its files are or were.
std::string unregister_layer();

}  // namespace vkr::os
