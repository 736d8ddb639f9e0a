// What the layer tracks for one VkDevice: its dispatch table and the application's objects. The
// features of the layer read this. Their own state is in HookedDevice, in layer/hooks/.
#pragma once

#include <vulkan/vk_layer.h>

#include <atomic>
#include <list>

#include "common/base/error.h"
#include "common/os/deadline.h"
#include "common/vulkan/owned.h"
#include "layer/base/functions.h"
#include "layer/base/handle_map.h"
#include "layer/state/descriptor_buffer_decoder.h"
#include "layer/state/device_facts.h"
#include "layer/state/objects.h"
#include "layer/state/recording.h"

namespace vkr::layer {

// For the record of an object that any valid call must name. Throws if there is none.
template <typename Record>
Record& expect_tracked(Record* record, const char* what) {
  if (record == nullptr)
    throw Error::could_not("the application uses a {} whose creation the layer did not see", what);
  return *record;
}

// The objects of a Readback, in layer/gpu/. Some drivers take longer to create them than a
// submission takes, so they are used again.
struct ReadbackObjects {
  uint32_t family = 0;
  Owned<VkCommandPool> pool;
  VkCommandBuffer cmd = VK_NULL_HANDLE;
  // The event shows that the data is ready, and is set before the application can learn that its
  // work is done. The fence shows that the objects are free again. It may signal much later,
  // because it also waits for the rest of the submission.
  Owned<VkEvent> event;
  Owned<VkFence> fence;
};

struct Device {
  // Runs `work` unless earlier work has failed. A failure in the layer must not affect the
  // application, so an exception is reported once and turns the layer off for this device.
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

  // Creates the record on first use.
  Queue& queue(VkQueue handle);
  // These change one of a Queue's lists of labels, and keep matching_queue_labels up to date. The
  // caller holds the Queue's mutex.
  void open_label(Labels& labels, std::shared_ptr<const Label> label);
  void close_label(Labels& labels);
  // These two are distinct for each device and queue of each process.
  uint64_t identity() const;
  uint64_t identity(const Queue& queue) const { return identity() + 1 + queue.id; }
  uint64_t now() const { return clock.load(std::memory_order_relaxed); }

  VkDevice handle = VK_NULL_HANDLE;
  const uint64_t created_at_ns = host_time_ns();
  PFN_vkGetDeviceProcAddr next_proc_addr = nullptr;
  PFN_vkSetDeviceLoaderData set_loader_data = nullptr;
  DeviceFunctions next;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  InstanceFunctions instance;
  DeviceFacts facts;
  bool defers_binds = false;  // See can_defer_binds().
  std::atomic<bool> failed = false;
  // A logical clock. It advances when a descriptor set, or anything that a descriptor can refer to,
  // is created. Drivers reuse handles, and the time of creation tells two such objects apart.
  std::atomic<uint64_t> clock = 1;
  std::mutex resource_mutex;  // See Retainable for what it guards.

  // How many labels that match the selector's name are open on any queue. While a dispatch is being
  // recorded, this is a hint that it may match when it is submitted.
  std::atomic<int> matching_queue_labels = 0;
  // How often the application may have learned that work is done.
  std::atomic<uint64_t> waits = 0;
  std::mutex other_queues_mutex;
  // It stands for the queues that the application has not used yet, which start with what it was
  // told.
  Queue unused_queue;
  std::mutex spare_readbacks_mutex;
  std::list<ReadbackObjects> spare_readbacks;

  HandleMap<VkDeviceMemory, Memory> memories;
  HandleMap<VkBuffer, Buffer> buffers;
  HandleMap<VkImage, Image> images;
  HandleMap<VkBufferView, const BufferView> buffer_views;
  HandleMap<VkImageView, const ImageView> image_views;
  HandleMap<VkSampler, const Sampler> samplers;
  HandleMap<VkSwapchainKHR, Swapchain> swapchains;
  DescriptorBufferDecoder descriptor_decoder;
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
  std::mutex new_queue_mutex;  // Held while a record is added to `queues`.
};

// Removes the object's record and destroys the object. If the layer holds a KeepAlive for it, the
// driver is called only when that is released.
template <typename Handle, typename Record, typename Destroy>
void destroy_when_released(Device& device, HandleMap<Handle, Record>& map, Handle handle,
                           const VkAllocationCallbacks* allocator, Destroy destroy) {
  std::shared_ptr<KeepAlive> keep_alive;
  if (const auto record = map.take(handle)) {
    const std::lock_guard lock(device.resource_mutex);
    record->destroyed = true;
    keep_alive = record->keep_alive.lock();
  }
  if (keep_alive)
    device.guarded([&] {
      const auto callbacks = allocator != nullptr ? std::optional(*allocator) : std::nullopt;
      keep_alive->destroy = [=, owner = device.handle] {
        destroy(owner, handle, callbacks ? &*callbacks : nullptr);
      };
    });
  if (!keep_alive || !keep_alive->destroy) destroy(device.handle, handle, allocator);
}

}  // namespace vkr::layer
