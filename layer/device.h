// All that the layer keeps for one VkDevice.
#pragma once

#include <vulkan/vk_layer.h>

#include <atomic>

#include "common/base/error.h"
#include "common/vulkan/timestamps.h"
#include "layer/descriptor_codes.h"
#include "layer/functions.h"
#include "layer/handle_map.h"
#include "layer/objects.h"
#include "layer/profiler.h"
#include "layer/readback_thread.h"
#include "layer/recording.h"

namespace vkr::layer {

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr next_proc_addr = nullptr;
  InstanceFunctions next;
  ApplicationInfo application;
  bool has_properties2 = false;
};

struct QueueFamily {
  Clock clock;
  bool graphics = false;
};

// What a device is, fixed when it is created.
struct DeviceFacts {
  ApplicationInfo application;
  DeviceInfo info;
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<QueueFamily> families;
  std::vector<std::string> notes;
  bool is_group = false;
  bool has_addresses = false;
  bool has_separate_depth_layouts = false;
  bool has_imageless_framebuffers = false;
  VkPhysicalDeviceDescriptorBufferPropertiesEXT descriptor_buffers{};

  bool has_feature(std::string_view member) const;
};

ApplicationInfo describe_application(const VkInstanceCreateInfo& info);
DeviceFacts describe_device(const Instance& instance, VkPhysicalDevice physical,
                            const VkDeviceCreateInfo& info);

// A record that every valid call has.
template <typename Record>
Record& known(Record* record, const char* what) {
  if (record == nullptr)
    throw Error::could_not("the application uses a {} that we never saw made", what);
  return *record;
}

struct Device {
  // The layer is a guest: our failure ends our work on this device, and changes nothing else.
  template <typename Work>
  void guarded(Work work) noexcept {
    if (failed.load(std::memory_order_relaxed)) return;
    try {
      work();
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }
  void fail(const char* cause) noexcept;

  Recording& recording(VkCommandBuffer cmd) const {
    return known(recordings.find(cmd), "command buffer");
  }
  Queue& queue(VkQueue handle);
  // Has what is under way written before the process exits, even if the device is never destroyed.
  static void finish_at_exit();
  // For the labels of a Queue.
  void open_label(Labels& labels, std::shared_ptr<const Label> label);
  void close_label(Labels& labels);
  uint64_t now() const { return clock.load(std::memory_order_relaxed); }

  VkDevice handle = VK_NULL_HANDLE;
  PFN_vkGetDeviceProcAddr next_proc_addr = nullptr;
  PFN_vkSetDeviceLoaderData set_loader_data = nullptr;
  DeviceFunctions next;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  InstanceFunctions instance;
  DeviceFacts facts;
  std::atomic<bool> failed = false;
  // Ticks when a descriptor set or what it refers to is created, to tell it from an earlier one of
  // that handle.
  std::atomic<uint64_t> clock = 1;
  std::mutex buffer_mutex;  // See Lendable.

  // Labels open on any queue that pass the selector: a hint, while recording, of what will match.
  std::atomic<int> fitting_queue_labels = 0;

  HandleMap<VkDeviceMemory, Memory> memories;
  HandleMap<VkBuffer, Buffer> buffers;
  HandleMap<VkImage, Image> images;
  HandleMap<VkBufferView, const BufferView> buffer_views;
  HandleMap<VkImageView, const ImageView> image_views;
  HandleMap<VkSampler, const Sampler> samplers;
  HandleMap<VkSwapchainKHR, Swapchain> swapchains;
  DescriptorCodes descriptor_codes;
  HandleMap<void*, Pipeline> shader_objects;
  HandleMap<VkShaderModule, const ShaderCode> modules;
  HandleMap<VkDescriptorSetLayout, const IndexedLayout> set_layouts;
  HandleMap<VkPipelineLayout, const PipelineLayout> pipeline_layouts;
  HandleMap<VkPipeline, Pipeline> pipelines;
  HandleMap<VkDescriptorUpdateTemplate, const UpdateTemplate> templates;
  HandleMap<VkDescriptorPool, DescriptorPool> descriptor_pools;
  HandleMap<VkDescriptorSet, DescriptorSet> descriptor_sets;
  HandleMap<VkCommandPool, CommandPool> command_pools;
  HandleMap<VkQueue, Queue> queues;
  // These own Vulkan objects, and come last so that they go first.
  Profiler profiler{*this};
  HandleMap<VkCommandBuffer, Recording> recordings;
  ReadbackThread readbacks;
};

// Destroys the object now or, if it is on loan, when the loan ends.
template <typename Handle, typename Record, typename Destroy>
void destroy_when_returned(Device& device, HandleMap<Handle, Record>& map, Handle handle,
                           const VkAllocationCallbacks* allocator, Destroy destroy) {
  std::shared_ptr<Loan> loan;
  if (const auto record = map.take(handle)) {
    const std::lock_guard lock(device.buffer_mutex);
    record->gone = true;
    loan = record->loan.lock();
  }
  if (loan)
    device.guarded([&] {
      const auto callbacks = allocator != nullptr ? std::optional(*allocator) : std::nullopt;
      loan->destroy = [=, owner = device.handle] {
        destroy(owner, handle, callbacks ? &*callbacks : nullptr);
      };
    });
  if (!loan || !loan->destroy) destroy(device.handle, handle, allocator);
}

// The loader puts its dispatch table first in every dispatchable object: one for an instance and
// its physical devices, another for a device and its queues and command buffers.
inline void* dispatch_key(const void* object) { return *static_cast<void* const*>(object); }

HandleMap<void*, Instance>& instances();
inline HandleMap<void*, Device>& devices() {
  static auto* const value = new HandleMap<void*, Device>();
  return *value;
}
inline Device& device_of(const void* object) { return *devices().find(dispatch_key(object)); }

}  // namespace vkr::layer
