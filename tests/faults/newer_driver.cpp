// A layer that gives lavapipe extensions of newer drivers. One is in no vk.xml. Three add
// instructions, which it replaces by products, sums and plain barriers. For
// VK_KHR_internally_synchronized_queues, it takes a lock in each call on a queue. It prints a line
// if a submission's fence comes in an empty submission after another thread's work. It serves one
// device at a time.
#include <spirv/unified1/spirv.h>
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
                                            {"VK_EXT_shader_split_barrier", 1},
                                            {"VK_KHR_shader_fma", 1},
                                            {"VK_VALVE_shader_mixed_float_dot_product", 1},
                                            {"VK_VKREPLAY_unknown", 1}};
constexpr int kQueueFeatures = 1000504000;
constexpr int kSplitBarrierFeatures = 1000305000;
constexpr int kFmaFeatures = 1000579000;
constexpr int kMixedDotFeatures = 1000673000;
constexpr VkDeviceQueueCreateFlags kInternallySynchronized = 4;

struct Features {
  int type;
  Features* next;
  VkBool32 enabled[2];  // Those of queues and of split barriers have only the first.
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

// Calls `forward` while a features struct is left out of the chain. Returns that struct, or null.
template <typename Forward>
Features* without_features(void* head, int type, Forward forward) {
  auto* before = static_cast<Features*>(head);
  while (before->next != nullptr && before->next->type != type) before = before->next;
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
  if (Features* own =
          without_features(features, kQueueFeatures, [&] { next_features(physical, features); }))
    own->enabled[0] = VK_TRUE;
  if (Features* own = without_features(features, kSplitBarrierFeatures, [] {}))
    own->enabled[0] = VK_TRUE;
  for (const int type : {kFmaFeatures, kMixedDotFeatures})
    if (Features* own = without_features(features, type, [] {}))
      std::ranges::fill(own->enabled, VK_TRUE);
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
  const auto create = [&] {
    without_features(&info, kFmaFeatures, [&] {
      without_features(&info, kMixedDotFeatures, [&] {
        without_features(&info, kSplitBarrierFeatures,
                         [&] { result = next_create_device(physical, &info, allocator, device); });
      });
    });
  };
  if (without_features(&info, kQueueFeatures, create) != nullptr)
    std::fputs("internally synchronized queues are enabled\n", stderr);
  the_device = *device;
  next_begin_label = NEXT(QueueBeginDebugUtilsLabelEXT);
  next_end_label = NEXT(QueueEndDebugUtilsLabelEXT);
  return result;
}

// Replaces OpFmaKHR, the mixed dot products of two halves, and split barriers.
std::vector<uint32_t> without_newer_instructions(const uint32_t* code, const uint32_t* end) {
  constexpr uint32_t kFma = 4427, kDot2Acc32 = 6916, kDot2Acc16 = 6917;
  constexpr uint32_t kFmaCapability = 6030, kAcc32Capability = 6912, kAcc16Capability = 6913;
  std::vector<uint32_t> out(code, code + 5);
  const auto value = [&](uint32_t op, uint32_t type, std::initializer_list<uint32_t> operands) {
    const uint32_t id = out[3]++;
    out.insert(out.end(), {static_cast<uint32_t>(3 + operands.size()) << 16 | op, type, id});
    out.insert(out.end(), operands);
    return id;
  };
  uint32_t half = 0;
  for (const uint32_t* one = code + 5; one < end; one += *one >> 16) {
    const uint32_t op = *one & 0xFFFF;
    if (op == SpvOpTypeFloat && one[2] == 16) half = one[1];
    if (op == SpvOpCapability &&
        (one[1] == SpvCapabilitySplitBarrierINTEL || one[1] == kFmaCapability ||
         one[1] == kAcc32Capability || one[1] == kAcc16Capability))
      continue;
    const std::string_view extension =
        op == SpvOpExtension ? reinterpret_cast<const char*>(one + 1) : "";
    if (extension == "SPV_EXT_split_barrier" || extension == "SPV_KHR_fma" ||
        extension == "SPV_VALVE_mixed_float_dot_product")
      continue;
    if (op == SpvOpControlBarrierArriveINTEL) {
      out.insert(out.end(), {3 << 16 | SpvOpMemoryBarrier, one[2], one[3]});
      continue;
    }
    if (op == SpvOpControlBarrierWaitINTEL) {
      out.insert(out.end(), {4 << 16 | SpvOpControlBarrier, one[1], one[2], one[3]});
      continue;
    }
    if (op != kFma && op != kDot2Acc32 && op != kDot2Acc16) {
      out.insert(out.end(), one, one + (*one >> 16));
      continue;
    }
    const auto factor = [&](uint32_t id, uint32_t component) {
      if (op != kFma) id = value(SpvOpCompositeExtract, half, {id, component});
      return op == kDot2Acc32 ? value(SpvOpFConvert, one[1], {id}) : id;
    };
    const auto product = [&](uint32_t component) {
      return value(SpvOpFMul, one[1], {factor(one[3], component), factor(one[4], component)});
    };
    const uint32_t sum =
        op == kFma ? product(0) : value(SpvOpFAdd, one[1], {product(0), product(1)});
    out.insert(out.end(), {5 << 16 | SpvOpFAdd, one[1], one[2], sum, one[5]});
  }
  return out;
}

VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* given,
                            const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  const std::vector<uint32_t> code =
      without_newer_instructions(given->pCode, given->pCode + given->codeSize / 4);
  VkShaderModuleCreateInfo info = *given;
  info.pCode = code.data();
  info.codeSize = 4 * code.size();
  return NEXT(CreateShaderModule)(device, &info, allocator, module);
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
      OWN(CreateShaderModule),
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
