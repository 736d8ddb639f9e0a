// A layer that goes below ours and does what no driver here does, as the variable FAULT says:
// - no-staging: memory for a buffer that is only copied to and from cannot be had.
// - one-pool: only one query pool can be had.
// - lost: dispatch number FAULT_AT, or else the first, loses the device. Nothing after it runs.
// - lost-before: the device is lost before anything runs.
// - no-barrier: the barriers after dispatch number FAULT_AT are dropped. This one goes above ours.
// - compiler-crash: compiling aborts if the first specialization constant is FAULT_AT. Other
//   compilations are slowed down, so that they are under way by then.
// - compiler-hang: compiling never ends if that constant is FAULT_AT or more. It says so first.
// - crash-on-opcode: creating a shader module aborts if it has an instruction with opcode FAULT_AT.
// - non-coherent: memory type 1 is cached and not coherent.
// - compute-queue: a second queue family computes and does not draw. Each device prints its family.
// - counts: each pipeline that is created or bound prints a line.
// - two-queues: the queue family has a second queue.
// It also prints where it finds the struct that no layer knows. It serves one device at a time.
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "platform.h"

namespace {

bool is(std::string_view fault) {
  return std::getenv("FAULT") != nullptr && std::getenv("FAULT") == fault;
}

struct Shadow {
  std::vector<char> cache;
  void* real = nullptr;
};

PFN_vkGetInstanceProcAddr next_instance_function = nullptr;
PFN_vkGetDeviceProcAddr next_device_function = nullptr;
PFN_vkGetPhysicalDeviceMemoryProperties next_memory_properties = nullptr;
PFN_vkGetPhysicalDeviceQueueFamilyProperties next_families = nullptr;
PFN_vkCreateDevice next_create_device = nullptr;
VkInstance the_instance = VK_NULL_HANDLE;
VkDevice the_device = VK_NULL_HANDLE;
bool staging_is_next = false;
int dispatches = 0;
// The handle of the second queue points here. Its work goes to the first queue.
struct {
  void* loader_data = nullptr;
  VkQueue first = VK_NULL_HANDLE;
} second_queue;
std::map<VkDeviceMemory, Shadow> shadows;

#define NEXT(name) reinterpret_cast<PFN_vk##name>(next_device_function(the_device, "vk" #name))
#define NEXT_OF_INSTANCE(name) \
  reinterpret_cast<PFN_vk##name>(next_instance_function(the_instance, "vk" #name))

int fault_at() {
  return std::getenv("FAULT_AT") != nullptr ? std::atoi(std::getenv("FAULT_AT")) : 0;
}

bool stopped() { return is("lost-before") || (is("lost") && dispatches > fault_at()); }

void look_for_strange(const void* chain, const char* where) {
  for (auto* item = static_cast<const VkBaseInStructure*>(chain); item != nullptr;
       item = item->pNext)
    if (item->sType == 1999999000) std::printf("strange struct in %s\n", where);
}

template <typename Link>
Link* link_in(const void* chain, VkStructureType type) {
  auto* link = static_cast<Link*>(const_cast<void*>(chain));
  while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
    link = static_cast<Link*>(const_cast<void*>(link->pNext));
  return link;
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  auto* link = link_in<VkLayerInstanceCreateInfo>(info->pNext,
                                                  VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  next_instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result = NEXT_OF_INSTANCE(CreateInstance)(info, allocator, instance);
  the_instance = *instance;
  // Look these up now. Later, the loader would return the functions at the top of the layer chain.
  next_memory_properties = NEXT_OF_INSTANCE(GetPhysicalDeviceMemoryProperties);
  next_families = NEXT_OF_INSTANCE(GetPhysicalDeviceQueueFamilyProperties);
  next_create_device = NEXT_OF_INSTANCE(CreateDevice);
  return result;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  auto* link =
      link_in<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkDeviceCreateInfo passed = *info;
  VkDeviceQueueCreateInfo queues = *info->pQueueCreateInfos;
  if (is("compute-queue")) {
    std::fprintf(stderr, "queue family %u\n", std::exchange(queues.queueFamilyIndex, 0));
    passed.pQueueCreateInfos = &queues;
  }
  if (is("two-queues")) {
    queues.queueCount = 1;
    passed.pQueueCreateInfos = &queues;
  }
  const VkResult result = next_create_device(physical, &passed, allocator, device);
  the_device = *device;
  return result;
}

void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical,
                                       VkPhysicalDeviceMemoryProperties* memory) {
  next_memory_properties(physical, memory);
  if (!is("non-coherent")) return;
  memory->memoryTypeCount = 2;
  memory->memoryTypes[1] = memory->memoryTypes[0];
  memory->memoryTypes[0].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  memory->memoryTypes[1].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t* count,
                                            VkQueueFamilyProperties* families) {
  if (!is("compute-queue")) {
    next_families(physical, count, families);
    if (is("two-queues") && families != nullptr) families[0].queueCount = 2;
    return;
  }
  uint32_t first = 1;
  if (families != nullptr) next_families(physical, &first, families);
  if (families != nullptr && *count >= 2) {
    families[1] = families[0];
    families[1].queueFlags &= ~VK_QUEUE_GRAPHICS_BIT;
  }
  *count = families == nullptr ? 2 : std::min(*count, 2U);
}

void GetDeviceQueue(VkDevice device, uint32_t, uint32_t index, VkQueue* queue) {
  NEXT(GetDeviceQueue)(device, 0, 0, queue);
  if (index == 0) return;
  second_queue = {*reinterpret_cast<void**>(device), *queue};
  *queue = reinterpret_cast<VkQueue>(&second_queue);
}

VkResult CreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo* given,
                           const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  VkCommandPoolCreateInfo info = *given;
  info.queueFamilyIndex = 0;
  return NEXT(CreateCommandPool)(device, &info, allocator, pool);
}

VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
  look_for_strange(info->pNext, "a buffer");
  staging_is_next =
      info->usage == (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  return NEXT(CreateBuffer)(device, info, allocator, buffer);
}

void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  NEXT(GetBufferMemoryRequirements)(device, buffer, needs);
  if (is("non-coherent")) needs->memoryTypeBits = 3;
}

VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo* given,
                        const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  look_for_strange(given->pNext, "memory");
  if (is("no-staging") && staging_is_next) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkMemoryAllocateInfo info = *given;
  if (is("non-coherent")) info.memoryTypeIndex = 0;
  const VkResult result = NEXT(AllocateMemory)(device, &info, allocator, memory);
  shadows.erase(*memory);
  if (is("non-coherent") && given->memoryTypeIndex == 1)
    shadows[*memory].cache.resize(info.allocationSize);
  return result;
}

VkResult MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                   VkMemoryMapFlags flags, void** data) {
  const VkResult result = NEXT(MapMemory)(device, memory, offset, size, flags, data);
  if (const auto shadow = shadows.find(memory); shadow != shadows.end()) {
    shadow->second.real = *data;
    *data = shadow->second.cache.data();
  }
  return result;
}

VkResult FlushMappedMemoryRanges(VkDevice, uint32_t, const VkMappedMemoryRange* range) {
  if (const auto shadow = shadows.find(range->memory); shadow != shadows.end())
    std::memcpy(shadow->second.real, shadow->second.cache.data(), shadow->second.cache.size());
  return VK_SUCCESS;
}

VkResult InvalidateMappedMemoryRanges(VkDevice, uint32_t, const VkMappedMemoryRange* range) {
  if (const auto shadow = shadows.find(range->memory); shadow != shadows.end())
    std::memcpy(shadow->second.cache.data(), shadow->second.real, shadow->second.cache.size());
  return VK_SUCCESS;
}

VkResult CreateQueryPool(VkDevice device, const VkQueryPoolCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkQueryPool* pool) {
  static int made = 0;
  if (is("one-pool") && made++ > 0) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return NEXT(CreateQueryPool)(device, info, allocator, pool);
}

void fail_in_compiler(int constant) {
  using std::chrono::milliseconds;
  if (is("compiler-crash")) {
    std::this_thread::sleep_for(milliseconds(constant == fault_at() ? 100 : 300));
    if (constant == fault_at()) std::abort();
  }
  if (is("compiler-hang") && constant >= fault_at()) {
    std::fprintf(stderr, "hanging with %d\n", constant);
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  for (size_t at = 5; is("crash-on-opcode") && at < info->codeSize / 4; at += info->pCode[at] >> 16)
    if (static_cast<int>(info->pCode[at] & 0xFFFF) == fault_at()) std::abort();
  return NEXT(CreateShaderModule)(device, info, allocator, module);
}

VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  if (is("counts")) std::fprintf(stderr, "created a pipeline\n");
  look_for_strange(infos->pNext, "a pipeline");
  if (const VkSpecializationInfo* constants = infos->stage.pSpecializationInfo;
      constants != nullptr && constants->dataSize >= sizeof(int))
    fail_in_compiler(*static_cast<const int*>(constants->pData));
  return NEXT(CreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  if (count > 0) look_for_strange(batches->pNext, "a submission");
  if (queue == reinterpret_cast<VkQueue>(&second_queue)) queue = second_queue.first;
  return NEXT(QueueSubmit)(queue, count, batches, fence);
}

void CmdBindPipeline(VkCommandBuffer cmd, VkPipelineBindPoint point, VkPipeline pipeline) {
  if (is("counts")) std::fprintf(stderr, "bound a pipeline\n");
  NEXT(CmdBindPipeline)(cmd, point, pipeline);
}

void CmdDispatch(VkCommandBuffer cmd, uint32_t x, uint32_t y, uint32_t z) {
  ++dispatches;
  if (!stopped()) NEXT(CmdDispatch)(cmd, x, y, z);
}

void CmdPipelineBarrier(VkCommandBuffer cmd, VkPipelineStageFlags from, VkPipelineStageFlags to,
                        VkDependencyFlags flags, uint32_t memory_count,
                        const VkMemoryBarrier* memory, uint32_t buffer_count,
                        const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                        const VkImageMemoryBarrier* images) {
  if (!is("no-barrier") || dispatches != fault_at() + 1) NEXT(CmdPipelineBarrier)
  (cmd, from, to, flags, memory_count, memory, buffer_count, buffers, image_count, images);
}

void CmdCopyBuffer(VkCommandBuffer cmd, VkBuffer from, VkBuffer to, uint32_t count,
                   const VkBufferCopy* copies) {
  if (!stopped()) NEXT(CmdCopyBuffer)(cmd, from, to, count, copies);
}

void CmdFillBuffer(VkCommandBuffer cmd, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                   uint32_t value) {
  if (!stopped()) NEXT(CmdFillBuffer)(cmd, buffer, offset, size, value);
}

void CmdSetEvent(VkCommandBuffer cmd, VkEvent event, VkPipelineStageFlags stages) {
  if (!stopped()) NEXT(CmdSetEvent)(cmd, event, stages);
}

VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                       uint64_t timeout) {
  const VkResult result = NEXT(WaitForFences)(device, count, fences, all, timeout);
  return stopped() ? VK_ERROR_DEVICE_LOST : result;
}

VkResult GetFenceStatus(VkDevice device, VkFence fence) {
  return stopped() ? WaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX)
                   : NEXT(GetFenceStatus)(device, fence);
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
      OWN(CreateDevice),
      OWN(GetPhysicalDeviceMemoryProperties),
      OWN(GetPhysicalDeviceQueueFamilyProperties),
      OWN(GetDeviceQueue),
      OWN(CreateCommandPool),
      OWN(CreateBuffer),
      OWN(CmdBindPipeline),
      OWN(CreateShaderModule),
      OWN(GetBufferMemoryRequirements),
      OWN(AllocateMemory),
      OWN(MapMemory),
      OWN(FlushMappedMemoryRanges),
      OWN(InvalidateMappedMemoryRanges),
      OWN(CreateQueryPool),
      OWN(CreateComputePipelines),
      OWN(QueueSubmit),
      OWN(CmdDispatch),
      OWN(CmdPipelineBarrier),
      OWN(CmdCopyBuffer),
      OWN(CmdFillBuffer),
      OWN(CmdSetEvent),
      OWN(WaitForFences),
      OWN(GetFenceStatus)};
  for (const auto& [known, function] : kOwn)
    if (name == known) return function;
  return nullptr;
}

}  // namespace

extern "C" VKR_EXPORT VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  pVersionStruct->loaderLayerInterfaceVersion = 2;
  pVersionStruct->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  pVersionStruct->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  return VK_SUCCESS;
}
