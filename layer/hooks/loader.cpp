// The layer's side of the loader interface: it creates instances and devices, and gives the loader
// the addresses of the hooks.

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "common/os/process.h"
#include "common/os/system.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"
#include "layer/replace/folder_use.h"
#include "layer/replace/scoped_replacement.h"

namespace vkr::layer {
namespace {

// Finds a struct that the loader put in the pNext chain of a create info. It is returned as
// writable because each layer must advance the link to the next layer.
template <typename Link>
Link* find_link(const void* chain, VkStructureType type, VkLayerFunction function) {
  auto* link = find_in_chain<Link>(chain, type);
  while (link != nullptr && link->function != function)
    link = find_in_chain<Link>(link->pNext, type);
  return const_cast<Link*>(link);
}

// The extension's name is tried first. It resolves only if the extension is enabled, whereas the
// core name may resolve even for a Vulkan version that the application did not ask for.
template <typename Function, typename Find>
void load(Function& function, const char* core_name, const char* extension_name, Find find) {
  if (function == nullptr) function = reinterpret_cast<Function>(find(extension_name));
  if (function == nullptr) function = reinterpret_cast<Function>(find(core_name));
}
#define VKR_LOAD(name, suffix) load(next.name, "vk" #name, "vk" #name suffix, find);

HandleMap<void*, Instance>& instances() {
  static auto* const value = new HandleMap<void*, Instance>();
  return *value;
}

std::atomic<os::ProcessId> vulkan_process = 0;

void report_at_exit() {
  // A forked child inherits the exit handlers, but the reports are the parent's.
  if (vulkan_process != os::this_process_id()) return;
  try {
    report_shapes();
    report_if_nothing_matched();
    report_unused_replacements();
    flush_submission_log();
  } catch (const std::exception& error) {
    report_failure(error.what());
  }
}

VKAPI_ATTR VkResult VKAPI_CALL CreateInstance(const VkInstanceCreateInfo* info,
                                              const VkAllocationCallbacks* allocator,
                                              VkInstance* handle) try {
  auto* link = find_link<VkLayerInstanceCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const auto instance = std::make_shared<Instance>();
  instance->application = describe_application(*info);
  instance->next_proc_addr = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const auto create =
      reinterpret_cast<PFN_vkCreateInstance>(instance->next_proc_addr(nullptr, "vkCreateInstance"));
  VkInstanceCreateInfo changed = *info;
  std::vector<const char*> extensions(info->ppEnabledExtensionNames,
                                      info->ppEnabledExtensionNames + info->enabledExtensionCount);
  if (settings().validates() &&
      std::ranges::count(extensions, std::string_view(VK_EXT_DEBUG_UTILS_EXTENSION_NAME)) == 0) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    changed.enabledExtensionCount = extensions.size();
    changed.ppEnabledExtensionNames = extensions.data();
  }
  const VkResult result = create(&changed, allocator, handle);
  if (result != VK_SUCCESS) return result;

  instance->handle = *handle;
  InstanceFunctions& next = instance->next;
  const auto find = [&](const char* name) { return instance->next_proc_addr(*handle, name); };
  instance->has_properties2 = instance->application.api_version >= VK_API_VERSION_1_1;
  if (instance->has_properties2)
    load(next.GetPhysicalDeviceProperties2, "", "vkGetPhysicalDeviceProperties2", find);
  for (const char* name : std::span(info->ppEnabledExtensionNames, info->enabledExtensionCount))
    if (std::strcmp(name, VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME) == 0)
      instance->has_properties2 = true;
  VKR_INSTANCE_CALLS(VKR_LOAD)
  if (settings().validates()) listen_to_validation(*instance);
  instances().add(dispatch_key(*handle), instance);
  report_loaded();
  if (settings().any_request() && vulkan_process.exchange(os::this_process_id()) == 0)
    os::at_application_exit(report_at_exit);
  return result;
} catch (const std::exception&) {
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

VKAPI_ATTR void VKAPI_CALL DestroyInstance(VkInstance handle,
                                           const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  const std::shared_ptr<Instance> instance = instances().take(dispatch_key(handle));
  if (instance->messenger != VK_NULL_HANDLE)
    instance->next.DestroyDebugUtilsMessengerEXT(handle, instance->messenger, nullptr);
  instance->next.DestroyInstance(handle, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateDevice(VkPhysicalDevice physical,
                                            const VkDeviceCreateInfo* info,
                                            const VkAllocationCallbacks* allocator,
                                            VkDevice* handle) try {
  constexpr VkStructureType kLink = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  auto* link = find_link<VkLayerDeviceCreateInfo>(info->pNext, kLink, VK_LAYER_LINK_INFO);
  auto* callback = find_link<VkLayerDeviceCreateInfo>(info->pNext, kLink, VK_LOADER_DATA_CALLBACK);
  const Instance* instance = instances().find(dispatch_key(physical));
  if (link == nullptr || callback == nullptr || instance == nullptr)
    return VK_ERROR_INITIALIZATION_FAILED;
  const auto device = std::make_shared<HookedDevice>();
  const PFN_vkGetInstanceProcAddr instance_proc_addr =
      link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  device->next_proc_addr = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  device->set_loader_data = callback->u.pfnSetDeviceLoaderData;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const auto create =
      reinterpret_cast<PFN_vkCreateDevice>(instance_proc_addr(instance->handle, "vkCreateDevice"));
  const VkResult result = create(physical, info, allocator, handle);
  if (result != VK_SUCCESS) return result;

  device->handle = *handle;
  device->physical = physical;
  device->instance = instance->next;
  DeviceFunctions& next = device->next;
  {
    const auto find = [&](const char* name) { return device->next_proc_addr(*handle, name); };
    VKR_DEVICE_HOOKS(VKR_LOAD)
    VKR_DEVICE_CALLS(VKR_LOAD)
    VKR_WORK_HOOKS(VKR_LOAD)
    VKR_TRACE_HOOKS(VKR_LOAD)
  }
  const auto find = [&](const char* name) { return instance_proc_addr(instance->handle, name); };
  VKR_DEBUG_UTILS_HOOKS(VKR_LOAD)
  if (settings().any_request())
    device->guarded([&] { device->facts = describe_device(*instance, physical, *info); });
  if (settings().replaces())
    device->guarded([&] {
      device->replaces = replacements_apply_to(device->facts.info);
      device->defers_binds = can_defer_binds(*device);
    });
  if (settings().validates()) report_validation_layer(*instance, physical);
  devices().add(dispatch_key(*handle), device);
  return result;
} catch (const std::exception&) {
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

struct Hook {
  const char* name;
  const char* extension_name;
  PFN_vkVoidFunction function;
};

// Returns the layer's hook if it has one, there is a request, and the next layer has the function.
// Otherwise returns the next layer's function, so that the call bypasses this layer.
PFN_vkVoidFunction hook_or_next(PFN_vkVoidFunction next, std::string_view name) {
#define VKR_HOOK(name, suffix) \
  {"vk" #name, "vk" #name suffix, reinterpret_cast<PFN_vkVoidFunction>(name)},
  static const Hook kHooks[] = {VKR_DEVICE_HOOKS(VKR_HOOK)};
  static const Hook kReplaceHooks[] = {VKR_REPLACE_HOOKS(VKR_HOOK)};
  static const Hook kSubmissionHooks[] = {VKR_HOOK(QueueSubmit, "") VKR_HOOK(QueueSubmit2, "KHR")
                                              VKR_HOOK(CmdExecuteCommands, "")};
  static const Hook kTraceHooks[] = {VKR_TRACE_HOOKS(VKR_HOOK)};
  using Hooks = std::span<const Hook>;
  if (next == nullptr || (!settings().any_request() && name != "vkDestroyDevice")) return next;
  for (const Hooks hooks : {settings().only_replaces() ? Hooks(kReplaceHooks) : Hooks(kHooks),
                            settings().logs_submissions() ? Hooks(kSubmissionHooks) : Hooks(),
                            settings().traces() ? Hooks(kTraceHooks) : Hooks()})
    for (const Hook& hook : hooks)
      if (name == hook.name || name == hook.extension_name) return hook.function;
  const PFN_vkVoidFunction work =
      settings().profiles() || settings().records_commands() ? work_hook(name) : nullptr;
  return work != nullptr ? work : next;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice handle, const char* name) {
  if (std::strcmp(name, "vkGetDeviceProcAddr") == 0)
    return reinterpret_cast<PFN_vkVoidFunction>(GetDeviceProcAddr);
  return hook_or_next(device_of(handle).next_proc_addr(handle, name), name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetInstanceProcAddr(VkInstance handle, const char* name) {
  static const Hook kHooks[] = {VKR_HOOK(GetInstanceProcAddr, "") VKR_HOOK(GetDeviceProcAddr, "")
                                    VKR_HOOK(CreateInstance, "") VKR_HOOK(DestroyInstance, "")
                                        VKR_HOOK(CreateDevice, "")};
  for (const Hook& hook : kHooks)
    if (std::strcmp(name, hook.name) == 0) return hook.function;
  const Instance* instance =
      handle != VK_NULL_HANDLE ? instances().find(dispatch_key(handle)) : nullptr;
  return instance != nullptr ? hook_or_next(instance->next_proc_addr(handle, name), name) : nullptr;
}

}  // namespace

void DestroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  std::shared_ptr<HookedDevice> device = devices().take(dispatch_key(handle));
  const PFN_vkDestroyDevice destroy = device->next.DestroyDevice;
  device->guarded(report_shapes);
  device->guarded(flush_submission_log);
  device->guarded([&] { device->profiler.finish(); });
  // This finishes any capture that is being written, and destroys the layer's own Vulkan objects.
  device.reset();
  destroy(handle, allocator);
}

}  // namespace vkr::layer

extern "C" VKR_EXPORT VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  if (pVersionStruct->loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  // Occurrences count across instances.
  vkr::os::keep_this_library_loaded();
  pVersionStruct->loaderLayerInterfaceVersion = 2;
  pVersionStruct->pfnGetInstanceProcAddr = vkr::layer::GetInstanceProcAddr;
  pVersionStruct->pfnGetDeviceProcAddr = vkr::layer::GetDeviceProcAddr;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
