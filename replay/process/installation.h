// Where the other parts of vkreplay are. It finds them by their places relative to the program.
#pragma once

#include "common/os/environment.h"
#include "common/os/files.h"

namespace vkr::process {

// The folder of the files that are installed with this program, such as share/vkreplay.
Path data_folder();
// The path of the layer library that was built with this program. Throws if it is missing.
Path layer_library();
// Adds the changes that make the Vulkan loader load that layer. They also remove the layer's
// settings that this process inherited.
void add_layer_environment(os::Environment& environment);
// The folder whose vulkan/ has the layer's manifests.
Path manifests_folder();

}  // namespace vkr::process
