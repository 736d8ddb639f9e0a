#include "replay/gpu/api.h"

#include <dlfcn.h>

#include "common/base/error.h"

namespace vkr::gpu {
namespace {

PFN_vkGetInstanceProcAddr open_loader() {
  static void* const library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr;
  if (function == nullptr)
    throw Error::could_not(
        "the Vulkan loader, libvulkan.so.1, cannot be loaded; install it "
        "(libvulkan1 on Debian)");
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(function);
}

}  // namespace

Api vk;

#define VKR_LOAD(name) vk.name = reinterpret_cast<PFN_vk##name>(find(instance, "vk" #name));

void load_global_functions() {
  const PFN_vkGetInstanceProcAddr find = open_loader();
  VkInstance instance = VK_NULL_HANDLE;
  VKR_GLOBAL_FUNCTIONS(VKR_LOAD)
}

void load_instance_functions(VkInstance instance) {
  const PFN_vkGetInstanceProcAddr find = open_loader();
  VKR_INSTANCE_FUNCTIONS(VKR_LOAD)
}

}  // namespace vkr::gpu
