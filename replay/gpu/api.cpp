#include "replay/gpu/api.h"

#include "common/os/system.h"

namespace vkr::gpu {
namespace {

PFN_vkGetInstanceProcAddr open_loader() {
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(os::load_vulkan_entry_point());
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
