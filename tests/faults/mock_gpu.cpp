// A layer that makes the driver below it look and behave like RADV on a GPU, and prints what a test
// needs to know on lines that start with "mock". It serves one device at a time. Its variables are:
//   MOCK_LOSE_GROUPS  a dispatch with this many workgroups in x loses the device
//   MOCK_LOSE_PUSH    a dispatch with this many bytes of push constants loses the device
//   MOCK_SLOW_MS      a submission takes this much longer for each dispatch of MOCK_SLOW_GROUPS
//   MOCK_TRACE_BYTES  with MESA_VK_TRACE, the trace of a dispatch needs a buffer of this size
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

uint64_t setting(const char* name, uint64_t otherwise = 0) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

// What has been recorded since the last submission.
struct Recorded {
  uint64_t dispatches = 0;
  uint64_t slow_dispatches = 0;
  uint64_t sliced_groups = 0;
  uint64_t transfer_bytes = 0;
  bool loses_device = false;
  // The barriers since the last dispatch, until a timestamp is written.
  std::string barriers;
  bool follows_dispatch = false;
};

PFN_vkGetInstanceProcAddr next_instance_function = nullptr;
PFN_vkGetDeviceProcAddr next_device_function = nullptr;
PFN_vkGetPhysicalDeviceProperties next_properties = nullptr;
PFN_vkGetPhysicalDeviceProperties2 next_properties2 = nullptr;
PFN_vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR next_passes = nullptr;
PFN_vkCreateDevice next_create_device = nullptr;
VkPhysicalDevice the_physical_device = VK_NULL_HANDLE;
VkDevice the_device = VK_NULL_HANDLE;
Recorded recorded;
bool is_lost = false;

#define NEXT(name) reinterpret_cast<PFN_vk##name>(next_device_function(the_device, "vk" #name))
#define NEXT_OF(instance, name) \
  reinterpret_cast<PFN_vk##name>(next_instance_function(instance, "vk" #name))

template <typename T>
T* find_struct(const void* chain, VkStructureType type) {
  auto* item = static_cast<VkBaseOutStructure*>(const_cast<void*>(chain));
  while (item != nullptr && item->sType != type) item = item->pNext;
  return reinterpret_cast<T*>(item);
}

template <typename Link>
Link* find_link(const void* chain, VkStructureType type) {
  Link* link = find_struct<Link>(chain, type);
  while (link->function != VK_LAYER_LINK_INFO) link = find_struct<Link>(link->pNext, type);
  return link;
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  auto* link = find_link<VkLayerInstanceCreateInfo>(info->pNext,
                                                    VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  next_instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result = NEXT_OF(nullptr, CreateInstance)(info, allocator, instance);
  next_properties = NEXT_OF(*instance, GetPhysicalDeviceProperties);
  next_properties2 = NEXT_OF(*instance, GetPhysicalDeviceProperties2);
  next_passes = NEXT_OF(*instance, GetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR);
  next_create_device = NEXT_OF(*instance, CreateDevice);
  return result;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  auto* link =
      find_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result = next_create_device(physical, info, allocator, device);
  the_physical_device = physical;
  the_device = *device;
  return result;
}

void GetPhysicalDeviceProperties(VkPhysicalDevice physical,
                                 VkPhysicalDeviceProperties* properties) {
  next_properties(physical, properties);
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  properties->driverVersion = VK_MAKE_API_VERSION(0, 25, 0, 0);
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* all) {
  next_properties2(physical, all);
  GetPhysicalDeviceProperties(physical, &all->properties);
  if (auto* driver = find_struct<VkPhysicalDeviceDriverProperties>(
          all->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES))
    std::memcpy(driver->driverName, "radv", sizeof "radv");
}

// RADV sorts the bindings by number, and then takes the list of mutable types at each one's new
// position. An empty list gives the binding's descriptors a size of 0.
VkResult CreateDescriptorSetLayout(VkDevice device, const VkDescriptorSetLayoutCreateInfo* info,
                                   const VkAllocationCallbacks* allocator,
                                   VkDescriptorSetLayout* layout) {
  std::vector sorted(info->pBindings, info->pBindings + info->bindingCount);
  std::ranges::sort(sorted, {}, &VkDescriptorSetLayoutBinding::binding);
  const auto* types = find_struct<VkMutableDescriptorTypeCreateInfoEXT>(
      info->pNext, VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT);
  for (size_t i = 0; i < sorted.size(); ++i)
    if (sorted[i].descriptorType == VK_DESCRIPTOR_TYPE_MUTABLE_EXT)
      std::fprintf(
          stderr, "mock mutable binding of %zu is %s\n", sorted.size(),
          types->pMutableDescriptorTypeLists[i].descriptorTypeCount > 0 ? "kept" : "dropped");
  return NEXT(CreateDescriptorSetLayout)(device, info, allocator, layout);
}

VkResult CreateQueryPool(VkDevice device, const VkQueryPoolCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkQueryPool* pool) {
  if (const auto* counters = find_struct<VkQueryPoolPerformanceCreateInfoKHR>(
          info->pNext, VK_STRUCTURE_TYPE_QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR)) {
    uint32_t passes = 0;
    next_passes(the_physical_device, counters, &passes);
    std::fprintf(stderr, "mock pool counters=%u passes=%u\n", counters->counterIndexCount, passes);
  }
  return NEXT(CreateQueryPool)(device, info, allocator, pool);
}

void CmdDispatch(VkCommandBuffer cmd, uint32_t x, uint32_t y, uint32_t z) {
  ++recorded.dispatches;
  if (x == setting("MOCK_SLOW_GROUPS")) ++recorded.slow_dispatches;
  if (x == setting("MOCK_LOSE_GROUPS")) recorded.loses_device = true;
  recorded.barriers.clear();
  recorded.follows_dispatch = true;
  NEXT(CmdDispatch)(cmd, x, y, z);
}

void CmdPushConstants(VkCommandBuffer cmd, VkPipelineLayout layout, VkShaderStageFlags stages,
                      uint32_t offset, uint32_t size, const void* values) {
  if (size == setting("MOCK_LOSE_PUSH")) recorded.loses_device = true;
  NEXT(CmdPushConstants)(cmd, layout, stages, offset, size, values);
}

void CmdDispatchBase(VkCommandBuffer cmd, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                     uint32_t x, uint32_t y, uint32_t z) {
  recorded.sliced_groups += uint64_t{x} * y * z;
  NEXT(CmdDispatchBase)(cmd, base_x, base_y, base_z, x, y, z);
}

void CmdCopyBuffer(VkCommandBuffer cmd, VkBuffer from, VkBuffer to, uint32_t count,
                   const VkBufferCopy* copies) {
  for (const VkBufferCopy& copy : std::span(copies, count)) recorded.transfer_bytes += copy.size;
  NEXT(CmdCopyBuffer)(cmd, from, to, count, copies);
}

void CmdPipelineBarrier(VkCommandBuffer cmd, VkPipelineStageFlags from, VkPipelineStageFlags to,
                        VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier* barriers,
                        uint32_t buffer_count, const VkBufferMemoryBarrier* buffers,
                        uint32_t image_count, const VkImageMemoryBarrier* images) {
  for (const VkMemoryBarrier& barrier : std::span(barriers, count))
    for (const uint32_t mask : {from, to, barrier.srcAccessMask, barrier.dstAccessMask})
      recorded.barriers += " " + std::to_string(mask);
  NEXT(CmdPipelineBarrier)
  (cmd, from, to, flags, count, barriers, buffer_count, buffers, image_count, images);
}

// Timestamps come in pairs, and the second of a pair ends a timed dispatch.
void CmdWriteTimestamp(VkCommandBuffer cmd, VkPipelineStageFlagBits stage, VkQueryPool pool,
                       uint32_t query) {
  if (std::exchange(recorded.follows_dispatch, false) && query % 2 == 1)
    std::fprintf(stderr, "mock timed barriers%s\n", recorded.barriers.c_str());
  NEXT(CmdWriteTimestamp)(cmd, stage, pool, query);
}

// RADV writes no file for a submission whose trace overflows, and does not enlarge its buffer.
void write_trace(const Recorded& work) {
  const char* process = std::getenv("MESA_PROCESS_NAME");
  const uint64_t needed_bytes = work.dispatches > 0 ? setting("MOCK_TRACE_BYTES") : 4096;
  if (std::getenv("MESA_VK_TRACE") != nullptr && process != nullptr &&
      needed_bytes <= setting("RADV_THREAD_TRACE_BUFFER_SIZE", 32 << 20))
    std::ofstream(std::string("/tmp/") + process + "_mock.rgp") << work.dispatches << " dispatch";
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  const Recorded work = std::exchange(recorded, {});
  std::fprintf(stderr, "mock submission slow=%" PRIu64 " sliced=%" PRIu64 " bytes=%" PRIu64 "\n",
               work.slow_dispatches, work.sliced_groups, work.transfer_bytes);
  if (work.loses_device && !std::exchange(is_lost, true)) std::fprintf(stderr, "mock reset\n");
  write_trace(work);
  std::this_thread::sleep_for(
      std::chrono::milliseconds(work.slow_dispatches * setting("MOCK_SLOW_MS")));
  return NEXT(QueueSubmit)(queue, count, batches, fence);
}

VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                       uint64_t timeout) {
  const VkResult result = NEXT(WaitForFences)(device, count, fences, all, timeout);
  return is_lost ? VK_ERROR_DEVICE_LOST : result;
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
      OWN(GetPhysicalDeviceProperties),
      OWN(GetPhysicalDeviceProperties2),
      OWN(CreateDescriptorSetLayout),
      OWN(CreateQueryPool),
      OWN(CmdDispatch),
      OWN(CmdPushConstants),
      OWN(CmdDispatchBase),
      OWN(CmdCopyBuffer),
      OWN(CmdPipelineBarrier),
      OWN(CmdWriteTimestamp),
      OWN(QueueSubmit),
      OWN(WaitForFences)};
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
