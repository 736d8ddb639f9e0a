// A layer that gives lavapipe two extensions of newer drivers: one that no vk.xml has, and
// VK_KHR_internally_synchronized_queues, for which it takes a lock in each call on a queue. It
// prints a line if a submission's fence comes in an empty submission after another thread's work.
// It serves one device at a time.
#include <unistd.h>
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr VkExtensionProperties kAdded[] = {{"VK_KHR_internally_synchronized_queues", 1},
                                            {"VK_VKREPLAY_unknown", 1}};
constexpr int kFeaturesType = 1000504000;
constexpr VkDeviceQueueCreateFlags kInternallySynchronized = 4;

struct Features {
  int type;
  Features* next;
  VkBool32 enabled;
};

PFN_vkGetInstanceProcAddr next_instance_function = nullptr;
PFN_vkGetDeviceProcAddr next_device_function = nullptr;
PFN_vkEnumerateDeviceExtensionProperties next_extensions = nullptr;
PFN_vkGetPhysicalDeviceFeatures2 next_features = nullptr;
PFN_vkCreateDevice next_create_device = nullptr;
PFN_vkQueueBeginDebugUtilsLabelEXT next_begin_label = nullptr;
PFN_vkQueueEndDebugUtilsLabelEXT next_end_label = nullptr;
VkDevice the_device = VK_NULL_HANDLE;
std::mutex queue_mutex;
std::thread::id last_submitter;

#define NEXT(name) reinterpret_cast<PFN_vk##name>(next_device_function(the_device, "vk" #name))
#define NEXT_OF(instance, name) \
  reinterpret_cast<PFN_vk##name>(next_instance_function(instance, "vk" #name))

template <typename Link>
auto take_link(const void* chain, VkStructureType type) {
  auto* link = static_cast<Link*>(const_cast<void*>(chain));
  while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
    link = static_cast<Link*>(const_cast<void*>(link->pNext));
  auto* next = link->u.pLayerInfo;
  link->u.pLayerInfo = next->pNext;
  return next;
}

// Calls `forward` while the features struct is left out of the chain. Returns that struct, or null.
template <typename Forward>
Features* without_features(void* head, Forward forward) {
  auto* before = static_cast<Features*>(head);
  while (before->next != nullptr && before->next->type != kFeaturesType) before = before->next;
  Features* found = before->next;
  if (found != nullptr) before->next = found->next;
  forward();
  before->next = found;
  return found;
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  next_instance_function = take_link<VkLayerInstanceCreateInfo>(
                               info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                               ->pfnNextGetInstanceProcAddr;
  const VkResult result = NEXT_OF(nullptr, CreateInstance)(info, allocator, instance);
  next_extensions = NEXT_OF(*instance, EnumerateDeviceExtensionProperties);
  next_features = NEXT_OF(*instance, GetPhysicalDeviceFeatures2);
  next_create_device = NEXT_OF(*instance, CreateDevice);
  return result;
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char* layer,
                                            uint32_t* count, VkExtensionProperties* extensions) {
  const VkResult result = next_extensions(physical, layer, count, extensions);
  if (extensions != nullptr) std::ranges::copy(kAdded, extensions + *count);
  *count += std::size(kAdded);
  return result;
}

void GetPhysicalDeviceFeatures2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  if (Features* own = without_features(features, [&] { next_features(physical, features); }))
    own->enabled = VK_TRUE;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  next_device_function =
      take_link<VkLayerDeviceCreateInfo>(given->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
          ->pfnNextGetDeviceProcAddr;
  VkDeviceCreateInfo info = *given;
  VkDeviceQueueCreateInfo queues = *info.pQueueCreateInfos;
  queues.flags &= ~kInternallySynchronized;
  info.pQueueCreateInfos = &queues;
  std::vector<const char*> names(info.ppEnabledExtensionNames,
                                 info.ppEnabledExtensionNames + info.enabledExtensionCount);
  for (const VkExtensionProperties& added : kAdded)
    std::erase_if(names, [&](std::string_view name) { return name == added.extensionName; });
  info.ppEnabledExtensionNames = names.data();
  info.enabledExtensionCount = names.size();
  VkResult result = VK_SUCCESS;
  if (without_features(&info, [&] {
        result = next_create_device(physical, &info, allocator, device);
      }) != nullptr)
    std::fputs("internally synchronized queues are enabled\n", stderr);
  the_device = *device;
  next_begin_label = NEXT(QueueBeginDebugUtilsLabelEXT);
  next_end_label = NEXT(QueueEndDebugUtilsLabelEXT);
  return result;
}

void GetDeviceQueue2(VkDevice device, const VkDeviceQueueInfo2* info, VkQueue* queue) {
  NEXT(GetDeviceQueue)(device, info->queueFamilyIndex, info->queueIndex, queue);
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  std::unique_lock lock(queue_mutex);
  if (count == 0 && last_submitter != std::this_thread::get_id())
    std::fputs("a fence waits for another thread's work\n", stderr);
  last_submitter = std::this_thread::get_id();
  const VkResult result = NEXT(QueueSubmit)(queue, count, batches, fence);
  lock.unlock();
  // This gives other threads their chance to come between two submissions.
  usleep(500);
  return result;
}

void QueueBeginDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT* label) {
  const std::lock_guard lock(queue_mutex);
  next_begin_label(queue, label);
}

void QueueEndDebugUtilsLabelEXT(VkQueue queue) {
  const std::lock_guard lock(queue_mutex);
  next_end_label(queue);
}

PFN_vkVoidFunction own(std::string_view name);

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name) {
  return own(name) != nullptr ? own(name) : next_device_function(device, name);
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  return own(name) != nullptr || next_instance_function == nullptr
             ? own(name)
             : next_instance_function(instance, name);
}

PFN_vkVoidFunction own(std::string_view name) {
#define OWN(function) \
  { "vk" #function, reinterpret_cast<PFN_vkVoidFunction>(function) }
  static const std::pair<const char*, PFN_vkVoidFunction> kOwn[] = {
      OWN(GetInstanceProcAddr),
      OWN(GetDeviceProcAddr),
      OWN(CreateInstance),
      OWN(EnumerateDeviceExtensionProperties),
      OWN(GetPhysicalDeviceFeatures2),
      OWN(CreateDevice),
      OWN(GetDeviceQueue2),
      OWN(QueueSubmit),
      OWN(QueueBeginDebugUtilsLabelEXT),
      OWN(QueueEndDebugUtilsLabelEXT)};
  for (const auto& [known, function] : kOwn)
    if (name == known) return function;
  return nullptr;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* pVersionStruct) {
  pVersionStruct->loaderLayerInterfaceVersion = 2;
  pVersionStruct->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  pVersionStruct->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  return VK_SUCCESS;
}
